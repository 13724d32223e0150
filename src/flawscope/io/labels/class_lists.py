"""What YOLO's class numbers mean: a data set's YAML files, and lists such as `classes.txt`."""

import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import yaml
from pydantic import AliasChoices, BaseModel, BeforeValidator, Field, ValidationError

from flawscope.core.errors import FlawscopeError, first_problem
from flawscope.io.labels.marks import kind_name
from flawscope.io.text import read_text

YAML_SUFFIXES = (".yaml", ".yml")
_LIST_NAMES = ("classes.txt", "_darknet.labels")
_TRUSTED_OUTSIDE = ("data.yaml", "classes.txt")
"""Above the folder that was given, only these are trusted to belong to this data set."""
_FOLDERS_OUTSIDE = 2


def _numbered(names: object) -> object:
    return dict(enumerate(names)) if isinstance(names, list) else names


def _as_list(places: object) -> object:
    return places if isinstance(places, list) else [places] if places else []


_Places = Annotated[list[str], BeforeValidator(_as_list)]


class ClassList(BaseModel):
    """The names of the classes, and what else a YAML file says about its data set."""

    file: Path
    names: Annotated[dict[int, str], BeforeValidator(_numbered)]
    nc: int | None = None
    kpt_shape: tuple[int, int] | None = None
    train: _Places = []
    val: _Places = Field(default=[], validation_alias=AliasChoices("val", "valid"))
    test: _Places = []


def is_name_list(file: Path) -> bool:
    """Whether a file lists one class on each line."""
    return file.name.lower() in _LIST_NAMES or file.suffix.lower() == ".names"


class ClassLists:
    """All the class lists of a data set. `data` is its folder, or the one YAML file to heed."""

    def __init__(self, data: Path, root: Path, files: Sequence[Path]) -> None:
        yaml_files = [file for file in files if file.suffix.lower() in YAML_SUFFIXES]
        candidates = [*([data] if data in yaml_files else yaml_files), *filter(is_name_list, files)]
        self._all = list(filter(None, map(_read, candidates)))
        self._by_folder: dict[Path, list[ClassList]] = defaultdict(list)
        for one in self._all:
            self._by_folder[_absolute(one.file).parent].append(one)
        above = _absolute(root).parents[:_FOLDERS_OUTSIDE]
        self._outside = next(filter(None, map(_lists_in, above)), [])

    def __contains__(self, file: Path) -> bool:
        return any(one.file == file for one in self._all)

    @property
    def settings(self) -> ClassList | None:
        """The YAML file that speaks for the whole data set, if there is one."""
        for lists in (self._all, self._outside):
            if found := [one for one in lists if one.file.suffix.lower() in YAML_SUFFIXES]:
                least_depth = min(len(one.file.parts) for one in found)
                top = [one for one in found if len(one.file.parts) == least_depth]
                if len({one.file.parent for one in top}) > 1:  # several data sets, side by side
                    return None
                return next((one for one in top if one.file.stem == "data"), top[0])
        return None

    def of(self, label_file: Path, picture: Path) -> list[ClassList]:
        """Those in the folders above a label file or its picture; failing that, any."""
        folders = dict.fromkeys([*_absolute(label_file).parents, *_absolute(picture).parents])
        own = [one for folder in folders for one in self._by_folder.get(folder, ())]
        return own or self._outside or self._all


def class_name(number: float, lists: Sequence[ClassList], where: str) -> str:
    """The name that all of `lists` give a class, or an error that starts with `where`."""
    if not lists:
        raise FlawscopeError(
            f"{where}: the data set does not name its classes; "
            "add a classes.txt with one name on each line"
        )
    named = [(one.file, one.names[int(number)]) for one in lists if number in one.names]
    if not named:
        raise FlawscopeError(
            f"{where}: class {number:g} is not among the {len(lists[0].names)} named "
            f"in {lists[0].file}"
        )
    (first_file, name), *others = named
    for file, other in others:
        if other != name and kind_name(other) != kind_name(name):
            raise FlawscopeError(
                f"{where}: class {number:g} is '{name}' in {first_file} but '{other}' in {file}; "
                "correct or remove the one that is wrong"
            )
    return name


def _lists_in(folder: Path) -> list[ClassList]:
    files = [folder / name for name in _TRUSTED_OUTSIDE if (folder / name).is_file()]
    return list(filter(None, map(_read, files)))


def _read(file: Path) -> ClassList | None:
    text = read_text(file)
    if is_name_list(file):
        names = [line for line in text.splitlines() if line.strip()]
        return ClassList(file=file, names=dict(enumerate(names)))
    if "names" not in text:
        return None
    try:
        settings = yaml.load(text, yaml.BaseLoader)  # all values stay text
        if not isinstance(settings, dict) or "names" not in settings:
            return None
        found = ClassList.model_validate(settings | {"file": file})
    except (yaml.YAMLError, RecursionError) as error:
        raise FlawscopeError(f"{file} is not valid YAML: {error}") from error
    except ValidationError as error:
        raise FlawscopeError(f"{file}: {first_problem(error)}") from error
    if found.nc not in (None, len(found.names)):
        raise FlawscopeError(f"{file} says nc: {found.nc}, but names {len(found.names)} classes")
    return found


def _absolute(path: Path) -> Path:
    return Path(os.path.abspath(path))
