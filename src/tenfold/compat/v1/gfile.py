"""`tf.compat.v1.gfile`: files in any store."""

from tenfold._compat.namespaces import publish as _publish
from tenfold._src.v1.spelling.files import (
    Copy as Copy,
    DeleteRecursively as DeleteRecursively,
    Exists as Exists,
    FastGFile as FastGFile,
    Glob as Glob,
    IsDirectory as IsDirectory,
    ListDirectory as ListDirectory,
    MakeDirs as MakeDirs,
    MkDir as MkDir,
    Remove as Remove,
    Rename as Rename,
    Stat as Stat,
    Walk as Walk,
)

_publish(__name__)
