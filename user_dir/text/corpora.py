"""Corpora known by name: where they come from and how their files are laid out."""

import shutil
import tarfile
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from ..errors import UserError, first_line
from .sample import write_sample

LANGUAGES = ("ja", "en")


@dataclass(frozen=True)
class Corpus:
    file_prefix: str  # before train.ja, dev.en and so on
    url: str
    checksums: dict[str, str]  # SHA-256 of each download


CORPORA = {
    "sample": Corpus("", "", {}),
    "small_parallel_enja": Corpus(
        "",
        "https://raw.githubusercontent.com/odashi/small_parallel_enja/"
        "312408a11c5fbcbc09443bebb18121f7efdcd61e/",
        {
            "train.ja": "fc81a1434349ec98a449d7ae9cd2530057f689637684ecfed3501ea6a8a07ecc",
            "train.en": "148b05dcd28638fe20ee84f2b1127001c80982be352007dda241fb759adadc76",
            "dev.ja": "cd534f56b8639dc130f86a365e5ec0aa70042000bdd740a622fbbf8b6be4acca",
            "dev.en": "04a2673449770657fd5e3b963cb856be3130923212b6db8ac7eaeef18f06c041",
            "test.ja": "d37dc460a81b064e4106c8913eb11fa300da05cf3f58a7a5bbfec7e20947ddef",
            "test.en": "45edb380749ec2b49cca7618fc5a7595fc9f791180672ba466b90c873a4aa8bf",
        },
    ),
    "kftt": Corpus(
        "kyoto-",
        "https://www.phontron.com/kftt/download/",
        {
            "kftt-data-1.0.tar.gz": (
                "fcfcaa670d6d59aa691b0e909c0d7c393852dd2fb1d6310fda9b3282dc6d1638"
            )
        },
    ),
}


def fetch(name: str, origin: Path | None, scratch: Path) -> dict[str, Path]:
    """The file prefix of each fairseq split, from a folder, a tarball or the publisher."""
    name = name.lower()
    if name not in CORPORA:
        raise UserError(f"unknown --corpus {name}; choose from {', '.join(CORPORA)}")
    corpus = CORPORA[name]
    splits = {"train": "train", "valid": "dev", "test": "test"}
    stems = {split: corpus.file_prefix + stem for split, stem in splits.items()}

    if origin is None and not corpus.url:
        write_sample(scratch)
        origin = scratch
    origin = origin or _download(name, corpus)
    if not origin.is_dir():
        wanted = {f"{stem}.{language}" for stem in stems.values() for language in LANGUAGES}
        _unpack(origin, wanted, scratch)
    root = origin if origin.is_dir() else scratch

    for inside in (".", "orig", "data/orig", "kftt-data-1.0/data/orig"):
        if any((root / inside).glob(f"{stems['train']}.ja*")):
            return {split: root / inside / stem for split, stem in stems.items()}
    raise UserError(f"{origin} holds no {stems['train']}.ja; point --from at a copy of {name}")


def _download(name: str, corpus: Corpus) -> Path:
    import pooch

    folder = Path(pooch.os_cache("priormt")) / name
    for file, checksum in corpus.checksums.items():
        try:
            pooch.retrieve(corpus.url + file, checksum, fname=file, path=folder, progressbar=True)
        except (OSError, ValueError) as error:
            cause = "its checksum is wrong" if type(error) is ValueError else type(error).__name__
            raise UserError(
                f"could not download {corpus.url}{file} ({cause}); "
                f"get {name} another way and pass its folder or tarball with --from PATH"
            ) from None
    return folder if len(corpus.checksums) > 1 else folder / file


def _unpack(tarball: Path, wanted: set[str], folder: Path) -> None:
    """Copy out the wanted files by base name, so that no path in the archive is ever followed."""
    try:
        with tarfile.open(tarball) as archive:
            for member in archive:
                path = PurePosixPath(member.name)
                is_raw = path.parent.name != "tok"  # KFTT ships tokenised twins
                if path.name in wanted and is_raw and (content := archive.extractfile(member)):
                    with (folder / path.name).open("wb") as copy:
                        shutil.copyfileobj(content, copy)
    except (tarfile.TarError, EOFError) as error:
        raise UserError(
            f"{tarball} is not a whole tar archive ({first_line(error)}); "
            "copy it again, or unpack it and pass the folder with --from"
        ) from None
