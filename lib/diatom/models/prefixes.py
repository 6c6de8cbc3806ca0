"""The prefix that a sentence encoder was trained to find before each text."""

import json
import re
from pathlib import Path

from diatom import storage

_DECLARED = "config_sentence_transformers.json"
#: The kit compares texts with each other, so it wants a prompt for one of these tasks.
_TASKS = ("clustering", "classification", "sts")
# E5 declares no prompts. Its cards give this one for clustering and for use as features.
_E5, _E5_PREFIX = re.compile(r"(?i)(?<![a-z\d])m?e5[-_](small|base|large|mistral)"), "query: "
_E5_CARD = 'Each input text should start with "query: "'
_E5_INSTRUCTION = "Instruct: Retrieve semantically similar text\nQuery: "


def prefix_of(encoder: storage.PathLike) -> str:
    """What goes before each text, by the encoder's own files or else by its name. Most need "".

    Nothing is downloaded, so ask once the encoder is on this machine.
    """
    folder, name = local_folder(encoder), Path(encoder).name
    if folder is None:
        return _by_name(name)
    if folder.parent.name == "snapshots":  # in Hugging Face's cache, whose folders are hashes
        name = folder.parents[1].name
    card = folder / "README.md"
    is_e5 = card.is_file() and _E5_CARD in card.read_text("utf-8", errors="replace")
    return _declared(folder / _DECLARED) or _by_name(name) or _E5_PREFIX * is_e5


def local_folder(encoder: storage.PathLike) -> Path | None:
    """Where the encoder's files are, or None if it has not been downloaded."""
    if (folder := Path(encoder).expanduser()).is_dir():
        return folder.resolve()
    if not re.fullmatch(r"\w[\w.-]*(/[\w.-]+)?", name := str(encoder)):
        return None
    from huggingface_hub import try_to_load_from_cache

    for repository in [name] if "/" in name else [f"sentence-transformers/{name}", name]:
        for file in ("modules.json", "config.json"):
            if isinstance(found := try_to_load_from_cache(repository, file), str):
                return Path(found).parent
    return None


def _declared(file: Path) -> str:
    if not file.is_file():
        return ""
    with storage.damage_reported(file):
        config = json.loads(file.read_text("utf-8"))
        prompts = {task.lower(): prompt for task, prompt in (config.get("prompts") or {}).items()}
    for task in (str(config.get("default_prompt_name")).lower(), *_TASKS):
        if prompts.get(task):
            return prompts[task]
    # A tag such as "query: " is for any text. An instruction to search is for questions alone.
    query = prompts.get("query") or ""
    return query if len(query.split()) == 1 else ""


def _by_name(name: str) -> str:
    if not _E5.search(name):
        return ""
    return _E5_INSTRUCTION if "instruct" in name.lower() else _E5_PREFIX
