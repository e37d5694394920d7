import re
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from typer import Option

from ..errors import UserError
from ..text.codec import Side, is_written_without_spaces
from ..text.pipeline import MAX_TOKENS, TextPipeline
from .options import Encoding, Overwrite


def prepare(
    destdir: Annotated[Path, Option(help="The data-bin to make.")],
    corpus: Annotated[
        str | None, Option(help="small_parallel_enja, kftt, or sample (synthetic).")
    ] = None,
    origin: Annotated[
        Path | None, Option("--from", help="The corpus's folder or tarball, instead of a download.")
    ] = None,
    source_lang: Annotated[
        str | None, Option("--source-lang", "-s", help="For a known corpus, ja by default.")
    ] = None,
    target_lang: Annotated[
        str | None, Option("--target-lang", "-t", help="For a known corpus, en by default.")
    ] = None,
    trainpref: Annotated[Path | None, Option(help="Your training files, without .LANG.")] = None,
    validpref: Annotated[Path | None, Option(help="Your dev files, without .LANG.")] = None,
    testpref: Annotated[Path | None, Option(help="Your test files, without .LANG.")] = None,
    lm: Annotated[
        str | None, Option(help="The teacher, by name or folder; the target uses its tokenizer.")
    ] = None,
    full_vocab: Annotated[
        bool, Option("--full-vocab", help="Keep all the LM's tokens, not only those in use.")
    ] = False,
    lm_source: Annotated[
        bool, Option("--lm-source", help="Use the LM's tokenizer for the source too.")
    ] = False,
    source_vocab_size: Annotated[
        int | None,
        Option(min=1, help="By default 9000 for ja, 5000 for en, fewer for little text."),
    ] = None,
    target_vocab_size: Annotated[int | None, Option(min=1, help="The same, without --lm.")] = None,
    vocab_from: Annotated[
        Path | None, Option(help="Reuse a data-bin's or checkpoint's tokenizers and ids.")
    ] = None,
    vocab_text: Annotated[
        list[Path] | None, Option(help="More target-language text whose tokens to admit.")
    ] = None,
    lowercase: Annotated[bool, Option("--lowercase", help="Lower-case both sides.")] = False,
    remove_spaces: Annotated[
        bool, Option("--remove-spaces", help="Join the words of pre-tokenised Japanese.")
    ] = False,
    moses: Annotated[
        bool, Option("--moses", help="Moses-tokenise languages other than ja and zh.")
    ] = False,
    min_length: Annotated[int, Option(min=1, help="Of a training sentence, in tokens.")] = 1,
    max_length: Annotated[int, Option(min=1, help="Of a training sentence.")] = MAX_TOKENS,
    max_ratio: Annotated[
        float | None, Option(min=1, help="Of a training pair's longer side to its shorter.")
    ] = None,
    encoding: Encoding = "utf-8",
    overwrite: Overwrite = False,
) -> None:
    """Turn parallel text into a data-bin for fairseq-train."""
    from ..prior import hub
    from ..text import corpora
    from ..text import prepare as preparation

    own_files = {"train": trainpref, "valid": validpref, "test": testpref}
    prefixes = {split: prefix for split, prefix in own_files.items() if prefix}
    if corpus and prefixes:
        raise UserError("give either --corpus or --trainpref and --validpref, not both")
    if not corpus and (origin or not (trainpref and validpref)):
        raise UserError("give --corpus NAME [--from PATH], or --trainpref and --validpref")
    lm = lm and hub.lasting_name(lm)

    vocabularies: preparation.NewVocabularies | TextPipeline
    if vocab_from:
        vocabularies = reused = _text_of(vocab_from)
        choices = full_vocab, lm_source, source_vocab_size, target_vocab_size, vocab_text
        if any((*choices, lowercase, remove_spaces, moses)) or lm not in (None, reused.lm):
            raise UserError("--vocab-from fixes the vocabulary and text options; leave them out")
        source, target = reused.source.side.language, reused.target.side.language
        if (source_lang or source, target_lang or target) != (source, target):
            raise UserError(f"{vocab_from} is {source}-{target}; use -s {source} -t {target}")
    else:
        source, target = _languages(source_lang, target_lang, corpora.LANGUAGES if corpus else ())
        if (full_vocab or lm_source) and not lm:
            raise UserError("--full-vocab and --lm-source need --lm MODEL")
        if (lm and target_vocab_size) or (lm_source and source_vocab_size):
            raise UserError("a side that uses the LM's tokenizer has no size to set; leave it out")

        def side(language: str, *, uses_lm: bool) -> Side:
            unspaced = is_written_without_spaces(language)
            return Side(
                language,
                "lm" if uses_lm else "sentencepiece",
                lowercase=lowercase,
                remove_spaces=remove_spaces and unspaced,
                moses=moses and not unspaced,
            )

        vocabularies = preparation.NewVocabularies(
            side(source, uses_lm=lm_source),
            side(target, uses_lm=bool(lm)),
            source_size=source_vocab_size,
            target_size=target_vocab_size,
            lm=lm,
            lm_tokenizer=hub.tokenizer_json(hub.load_tokenizer(lm)) if lm else b"",
            full_vocab=full_vocab,
            extra_target_text=vocab_text or (),
        )

    with TemporaryDirectory(prefix="priormt-") as scratch:
        command = preparation.prepare(
            corpora.fetch(corpus, origin, Path(scratch)) if corpus else prefixes,
            destdir,
            vocabularies,
            limits=preparation.PairLimits(min_length, max_length, max_ratio),
            encoding=encoding,
            overwrite=overwrite,
        )
    print(f"Prepared {destdir}. This command binarizes its encoded text again:\n{command}")


def _text_of(origin: Path) -> TextPipeline:
    if origin.is_file():
        from ..checkpoints import text_of_checkpoint

        return text_of_checkpoint(origin)
    return TextPipeline.load(origin)


def _languages(source: str | None, target: str | None, known: tuple[str, ...]) -> tuple[str, str]:
    """The two languages; for a known corpus, one given implies the other."""
    source = source or next((language for language in known if language != target), None)
    target = target or next((language for language in known if language != source), None)
    if not source or not target or source == target:
        raise UserError("name two different languages, as in -s ja -t en")
    if known and {source, target} != set(known):
        raise UserError(f"this corpus has only {' and '.join(known)}; set -s and -t to those")
    if not re.fullmatch(r"\w+", source + target):
        raise UserError("fairseq needs language codes of letters, digits and _ alone, as in pt_BR")
    return source, target
