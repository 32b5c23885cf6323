"""`tf.io.gfile`: files and folders."""

from tenfold._src.ops.io.filesystem import (
    copy as copy,
    exists as exists,
    get_registered_schemes as get_registered_schemes,
    glob as glob,
    isdir as isdir,
    join as join,
    listdir as listdir,
    makedirs as makedirs,
    mkdir as mkdir,
    remove as remove,
    rename as rename,
    rmtree as rmtree,
    stat as stat,
    walk as walk,
)
from tenfold._src.ops.io.gfile import GFile as GFile
