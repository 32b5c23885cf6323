"""For each parser: a function that makes valid files in a folder, and gives a case that damages and reads them.

Checksums would stop most damage at the door, so most cases put them right again.
"""

import gzip
import itertools
import json
import shutil
import struct
import zlib
from pathlib import Path

import numpy as np
from checkpoint.interchange import make_module
from checkpoint.pipelines import PIPELINES, write_files
from data import stored_sample
from export.description import rewrite
from export.sample_holdings import Holder
from fuzzing.mutations import mutated, mutated_message, mutated_tree
from fuzzing.tensorflow_models import tensorflow_model
from PIL import Image

import tenfold as tf
from tenfold._src.checkpoint import bundle
from tenfold._src.checkpoint.messages import BundleEntry, ObjectGraph
from tenfold._src.checkpoint.object_graph import GRAPH_KEY
from tenfold._src.wire import sorted_table
from tenfold._src.wire.checksums import masked_crc32c
from tenfold._src.wire.protos import TensorProto
from tenfold._src.wire.records import frame, read_records
from tenfold._src.wire.varints import read_varints

io, train = tf.io, tf.train
CSV = b'a,b,c\r\n1,2.5,"x, ""y""\nz"\n\n-3,,plain\n4,1e3,\xc3\xa9\n'


def damaged(message, rng):
    return mutated_message(message, rng) if rng.random() < 0.6 else mutated(message.SerializeToString(), rng)


def read_all(dataset):
    for _ in itertools.islice(dataset, 50):
        pass


def checkpoint(folder):
    module = make_module(tf, True)
    path = train.Checkpoint(module=module).write(folder / "whole")
    reader = train.load_checkpoint(path)
    tensors = {name: reader.read(name) for name in reader.get_variable_to_shape_map()}
    tensors["sliced"] = [np.ones((2, 3)), np.ones((1, 3))]
    bundle.write(path, tensors.items())
    index, data = Path(f"{path}.index"), Path(f"{path}.data-00000-of-00001")
    files = {file: file.read_bytes() for file in (index, data)}
    pairs, graph = sorted_table.decode(files[index]), ObjectGraph.FromString(tensors[GRAPH_KEY].item())

    def case(rng):
        for file, contents in files.items():
            file.write_bytes(contents)
        match rng.randrange(5):
            case 0:
                file = rng.choice([index, data])
                file.write_bytes(mutated(files[file], rng))
            case 1:
                bundle.write(path, (tensors | {GRAPH_KEY: np.array(damaged(graph, rng), object)}).items())
            case 2:
                key = rng.choice([key for key in tensors if "table" in key or "by_" in key or "generator" in key])
                other = rng.choice([tensors[key][:1], tensors[key][None], rng.choice(list(tensors.values()))])
                bundle.write(path, (tensors | {key: other}).items())
            case _:
                key = rng.choice([*pairs, *[b"sliced"] * 8])
                entry = damaged(BundleEntry.FromString(pairs[key]), rng) if key else mutated(pairs[key], rng)
                index.write_bytes(sorted_table.encode(pairs | {key: entry}))
        for name, _ in train.list_variables(path):
            if name == "sliced":
                train.load_variable(path, name)
        try:
            train.Checkpoint(module=module).read(path).expect_partial()
        except ValueError as error:  # As in TensorFlow, for a variable of another shape.
            assert str(index) in str(error)

    return case


def checkpoint_list(folder):
    manager = train.CheckpointManager(train.Checkpoint(), folder, 3)
    manager.save(), manager.save()
    text = (folder / "checkpoint").read_bytes()

    def case(rng):
        (folder / "checkpoint").write_bytes(mutated(text, rng))
        train.latest_checkpoint(folder)
        train.CheckpointManager(manager.checkpoint, folder, 3)

    return case


def iterator_state(folder):
    write_files(folder)
    saved = []
    for name, make in PIPELINES.items():
        if "slow" not in name and name != "parallel":
            next(iterator := make(folder).as_numpy_iterator())
            saved.append((iterator, iterator.save().numpy()))

    def case(rng):
        iterator, state = rng.choice(saved)
        end = 32 + int.from_bytes(state[24:32], "little")
        text, rest = state[32:end], state[end:]
        match rng.randrange(4):
            case 0:
                text = mutated(text, rng)
            case 1:
                return iterator.restore(mutated(state, rng))
            case _:
                text = json.dumps(mutated_tree(json.loads(text), rng)).encode()
        return iterator.restore(state[:20] + struct.pack("<IQ", masked_crc32c(text + rest), len(text)) + text + rest)

    return case


def records(folder):
    with io.TFRecordWriter(str(folder / "r")) as writer:
        for size in 0, 3, 40:
            writer.write(b"x" * size)
    whole, packers = (folder / "r").read_bytes(), {"": bytes, "GZIP": gzip.compress, "ZLIB": zlib.compress}

    def case(rng):
        kind, length = rng.choice(list(packers)), mutated(whole[:8], rng)[:8]
        lying = length + struct.pack("<I", masked_crc32c(length)) + whole[12:]
        packed = [mutated(packers[kind](whole), rng), packers[kind](mutated(whole, rng)), packers[kind](lying)]
        (folder / "r").write_bytes(rng.choice(packed))
        read_all(tf.data.TFRecordDataset(folder / "r", kind))

    return case


def _feature(values):
    kind = {int: "int64_list", float: "float_list", bytes: "bytes_list"}[type(values[0])]
    return train.Feature(**{kind: {"value": values}})


def snappy_index(folder):
    whole = (Path(__file__).parents[1] / "checkpoint/snappy.index").read_bytes()
    (_, _, *place), _ = read_varints(whole, len(whole) - 48, 4)
    ((_, first),) = sorted_table._block(whole, *place)
    (_, size), _ = read_varints(first, 0, 2)
    (data,) = (Path(__file__).parents[1] / "checkpoint/from_tensorflow/module").glob("ckpt-1.data*")
    shutil.copy(data, folder)

    def case(rng):
        # The block keeps its length, so that the rest of the file still fits.
        block = bytearray(mutated(whole[:size], rng)[:size].ljust(size, b"\0") + b"\1")
        (folder / "ckpt-1.index").write_bytes(
            block + struct.pack("<I", masked_crc32c(bytes(block))) + whole[size + 5 :]
        )
        train.list_variables(folder / "ckpt-1")

    return case


def saved_dataset(folder):
    stored_sample.dataset().save(folder)
    path = folder / "dataset.tenfold"
    first, *tensors = read_records(path)

    def case(rng):
        pack = rng.choice([bytes, zlib.compress])
        header, records = json.loads(first) | {"compressed": pack is not bytes}, list(map(pack, tensors))
        at = rng.randrange(len(records))
        match rng.randrange(5):
            case 0 | 1:
                header = mutated_tree(header, rng)
            case 2:
                records[at] = pack(damaged(TensorProto.FromString(tensors[at]), rng))
            case 3:
                records[at] = pack(mutated(tensors[at], rng))
            case 4:
                records[at] = rng.choice([mutated(records[at], rng), rng.choice(records)])
        path.write_bytes(b"".join(map(frame, [json.dumps(header).encode(), *records])))
        list(tf.data.Dataset.load(folder))

    return case


def examples(folder):
    lists = {"n": [1, 2, 3, 4], "x": [0.5, 1.5], "s": [b"a"], "ids": [0, 0, 1, 3], "cuts": [0, 1, 4], "sizes": [3, 1]}
    features = {name: _feature(values) for name, values in lists.items()}
    example = train.Example(features={"feature": features})
    steps = {name: {"feature": [feature] * 2} for name, feature in features.items()}
    sequence = train.SequenceExample(context={"feature": features}, feature_lists={"feature_list": steps})
    ragged = io.RaggedFeature
    cuts = [ragged.ValueRowIds("ids"), ragged.RowSplits("cuts"), ragged.RowLengths("sizes"), ragged.RowStarts("cuts")]
    cuts += [ragged.RowLimits("cuts"), ragged.UniformRowLength(2)]
    stepped = [("n", ragged(tf.int64, partitions=[cut])) for cut in cuts] + [("s", io.VarLenFeature(tf.string))]
    stepped += [("x", io.FixedLenSequenceFeature([2], tf.float32, allow_missing=True))]
    specs = [*stepped, ("x", io.FixedLenFeature([2], tf.float32)), ("k", io.SparseFeature("ids", "n", tf.int64, 5))]

    def case(rng):
        if rng.random() < 0.6:
            io.parse_example([damaged(example, rng), example.SerializeToString()], dict(rng.sample(specs, 3)))
        else:
            io.parse_single_sequence_example(
                damaged(sequence, rng), dict([rng.choice(specs)]), dict([rng.choice(stepped)])
            )

    return case


def tensor_protos(folder):
    values = [np.ones((2, 3), "float32"), [b"a", b"bc"], [True, False], np.complex64([1j]), np.float16(1), np.int8(3)]
    protos = [tf.make_tensor_proto(each) for each in values] + [tf.make_tensor_proto(7, shape=[2, 3])]

    def case(rng):
        proto = rng.choice(protos)
        io.parse_tensor(damaged(proto, rng), proto.dtype)

    return case


def encoded_strings(folder):
    text = b'{"features": {"feature": {"a": {"int64List": {"value": ["1", 2]}}, "b": {"floatList": {"value": [0.5]}}}}}'
    readers = [
        (io.decode_json_example, text),
        (io.decode_base64, b"dGVuZm9sZA=="),
        (lambda data: io.decode_compressed(data, "GZIP"), gzip.compress(text, mtime=0)),
        (lambda data: io.decode_raw(data, tf.int32), text[:16]),
    ]

    def case(rng):
        read, data = rng.choice(readers)
        read(mutated(data, rng))

    return case


def csv(folder):
    path, experimental = folder / "table.csv", tf.data.experimental
    datasets = [experimental.CsvDataset(path, [0, 0.0, ""], header=True), tf.data.TextLineDataset(path)]

    def case(rng):
        path.write_bytes(mutated(rng.choice([CSV, CSV, CSV.decode().encode("utf-16")]), rng))
        match rng.randrange(8):
            case 0:
                try:
                    read_all(experimental.make_csv_dataset(str(path), 2, num_epochs=1, shuffle=False))
                except ValueError as error:  # As in TensorFlow, for a header that it cannot use.
                    assert path.name in str(error)
            case 1 | 2 | 3:
                io.decode_csv(mutated(b'1,2.5,"x, ""y""",0x1p3', rng), [0, 0.0, "", np.float64(0)])
            case _:
                read_all(rng.choice(datasets))

    return case


def wav(folder):
    whole = tf.audio.encode_wav(np.linspace(-1, 1, 8, dtype="float32").reshape(4, 2), 8000).numpy()
    return lambda rng: tf.audio.decode_wav(mutated(whole, rng), rng.choice([-1, 3]), rng.choice([-1, 9]))


def images(folder):
    picture, files = Image.fromarray(np.arange(180, dtype="uint8").reshape(6, 10, 3)), []
    frames = {"save_all": True, "append_images": [picture.rotate(90)]}
    for kind, options in ("JPEG", {}), ("JPEG", {"progressive": True}), ("BMP", {}), ("GIF", frames), ("WEBP", frames):
        picture.save(folder / "image", kind, **options)
        files.append((folder / "image").read_bytes())
    chunks = {b"IHDR": struct.pack(">IIBB3x", 2, 2, 8, 3), b"gAMA": (45455).to_bytes(4), b"PLTE": bytes(range(6))}
    chunks |= {b"tRNS": b"\1", b"IDAT": zlib.compress(b"\0\0\1" * 2), b"IEND": b""}

    def case(rng):
        if rng.random() < 0.6:
            return io.decode_image(mutated(rng.choice(files), rng), rng.choice([0, 3]))
        name = rng.choice(list(chunks)[:-1])
        bodies = [key + body for key, body in (chunks | {name: mutated(chunks[name], rng)}).items()]
        framed = [(len(body) - 4).to_bytes(4) + body + zlib.crc32(body).to_bytes(4) for body in bodies]
        return io.decode_png(b"\x89PNG\r\n\x1a\n" + b"".join(framed), rng.choice([0, 1, 4]))

    return case


def cache_file(folder):
    dataset = tf.data.Dataset.from_tensor_slices((np.ones((2, 3)), [["a"], ["bc"]])).cache(folder / "c")
    read_all(dataset)
    whole = (folder / "c.tenfold-cache").read_bytes()

    def case(rng):
        data = mutated(whole, rng)
        if rng.random() < 0.9:  # The last block is damaged, and the checksum and the lengths are put right.
            start = whole.index(b"[2, [[") - 12
            block = mutated(whole[start + 12 :], rng)
            checksum = masked_crc32c(start.to_bytes(8, "little") + block)
            data = whole[:start] + struct.pack("<QI", len(block), checksum) + block
            data = data[:16] + struct.pack("<Q", len(data)) + data[24:]
        (folder / "c.tenfold-cache").write_bytes(data)
        read_all(dataset)

    return case


class Model(tf.Module):
    def __init__(self, folder):
        (folder / "words").write_text("a\nb\n")
        self.weights = {"w": [tf.Variable(tf.ones([3, 2]))], "generator": tf.random.Generator.from_seed(1)}
        self.table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["a"], [1]), 0)
        self.words = tf.saved_model.Asset(str(folder / "words"))

    @tf.function(input_signature=[tf.TensorSpec([None, 3]), tf.TensorSpec([], tf.string)])
    def __call__(self, x, word):
        total = tf.zeros([2])
        for row in x @ self.weights["w"][0]:
            total = total + row[::-1] if row[0] > 0 else tf.reshape(tf.tile(total[:1], [2]), [2])
        count = tf.data.Dataset.range(3).map(lambda n: n + 1).reduce(np.int64(0), tf.add)
        return {"total": total + self.weights["generator"].normal([2]), "id": self.table[word], "count": count}


def saved_model(folder):
    return _damaged_model(Model(folder), folder)


def model_holdings(folder):
    return _damaged_model(Holder(folder), folder)


def _replace(dictionary, items):
    dictionary.clear()
    dictionary.update(items)


def _damaged_model(root, folder):
    tf.saved_model.save(root, folder / "model")
    path = folder / "model/saved_model.pb"
    whole = path.read_bytes()

    def case(rng):
        path.write_bytes(whole if (is_sealed := rng.random() < 0.9) else mutated(whole, rng))
        if is_sealed:
            rewrite(folder / "model", lambda model: _replace(model, mutated_tree(model, rng)))
        tf.saved_model.load(folder / "model")

    return case


TARGETS = [checkpoint, checkpoint_list, iterator_state, saved_model, records, examples, tensor_protos]
TARGETS += [encoded_strings, csv, wav, images, cache_file, saved_dataset, model_holdings, snappy_index]
TARGETS += [tensorflow_model]
