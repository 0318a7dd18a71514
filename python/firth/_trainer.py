"""Training, with the settings of `firth train`."""

import operator
import os
import threading
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._arrays import is_on_gpu, numpy_type
from ._columns import cause_of, convert
from ._errors import Error, InputError
from ._frame import Frame
from ._options import Names, Path, Source, configure, encode_choice, encode_name

OPTIMIZERS = "sgd", "adam", "adamw"  # as in firth_optimizer
SCHEDULES = "constant", "cosine", "linear", "step"  # as in firth_lr_schedule
SAVE_MODEL, SAVE_CHECKPOINT, RESUME = range(3)


def cast(column: ArrayLike, dtype: int) -> object:
    """An array on a GPU must have the dtype already."""
    return column if is_on_gpu(column) else convert(column, numpy_type(dtype))


class Figures(NamedTuple):
    loss: float
    accuracy: float  # NaN unless the loss is a cross-entropy


def index_of(name: str, names: tuple[str, ...]) -> int:
    if name not in names:
        raise InputError(f"expected one of {', '.join(names)}, and got {name!r}")
    return names.index(name)


class Trainer:
    """A model, its loss, its gradient and an optimizer, compiled as one step.

    The columns of `data` feed the inputs of their names, but for `target_column`. Its rows come in
    its own order, and its maps are stored in the model that is saved.
    """

    def __init__(
        self,
        *sources: Source,
        data: Frame,
        loss: str,
        target_column: str = "target",
        validation: Frame | None = None,
        constants: Mapping[str, ArrayLike] | None = None,
        learn: Names = None,
        mlp: Iterable[int] | None = None,
        activation: str | None = None,
        dropout: float = 0,
        batch: int = 32,
        epochs: int | None = None,
        steps: int | None = None,
        seed: int = 0,
        optimizer: Literal["sgd", "adam", "adamw"] = "adam",
        lr: float = 1e-3,
        weight_decay: float | None = None,
        momentum: float = 0,
        betas: tuple[float, float] = (0.9, 0.999),
        epsilon: float = 1e-8,
        clip: float = 0,
        lr_schedule: Literal["constant", "cosine", "linear", "step"] = "constant",
        warmup: int = 0,
        lr_period: int = 0,
        lr_factor: float = 0.1,
        retune: bool = False,
        entry: str | None = None,
        only: str | None = None,
        includes: Path | Iterable[Path] = (),
        defines: Mapping[str, object] | None = None,
        extents: Mapping[str, int | str] | None = None,
        tape_budget: int | None = None,
        target: Literal["cpu", "cuda", "opencl"] = "cpu",
        cpu: str | None = None,
        threads: int = 0,
        streams: int = 0,
        exact: bool = False,
        tf32: bool = False,
    ):
        config = configure(
            sources,
            only=[only] if only else None,
            includes=includes,
            defines=defines,
            entry=entry,
            extents=extents,
            tape_budget=tape_budget,
            target=target,
            cpu=cpu,
            threads=threads,
            streams=streams,
            exact=exact,
            tf32=tf32,
        )
        if epochs == 0 or steps == 0:
            raise InputError("a run has at least one epoch and one step")
        if weight_decay is None:
            weight_decay = 0.01 if optimizer == "adamw" else 0
        widths = None if mlp is None else ",".join(str(operator.index(n)) for n in mlp)
        rule = index_of(optimizer, OPTIMIZERS)
        self._kept = data._kept + (() if validation is None else validation._kept)
        self._lock = threading.Lock()
        self._trainer = _native.open_trainer(
            config,
            data._frame,
            None if validation is None else validation._frame,
            encode_name(target_column),
            tuple((encode_name(k), 0, np.asanyarray(v)) for k, v in (constants or {}).items()),
            loss,
            encode_choice(learn),
            (widths, activation, dropout),
            (batch, epochs or (0 if steps else 10), steps or 0, seed),
            (rule, retune, lr, weight_decay, momentum, betas, epsilon, clip),
            (warmup, index_of(lr_schedule, SCHEDULES), lr_period, lr_factor),
        )
        names = [*(name for name in data.columns if name != target_column), target_column]
        dtypes = {name: self._call("trainer_dtype", encode_name(name)) for name in names}
        self._dtypes = {name: dtype for name, dtype in dtypes.items() if dtype}  # tuples have none

    def _call(self, function: str, *arguments: object) -> Any:
        if not self._lock.acquire(blocking=False):
            raise InputError("this trainer is in use already")
        try:
            return getattr(_native, function)(self._trainer, *arguments)
        except Error as error:
            cause = cause_of(error, self._kept)
        finally:
            self._lock.release()
        raise cause

    def fit(
        self,
        callback: Callable[[int, float], object] | None = None,
        *,
        checkpoint: Path | None = None,
        checkpoint_every: float = 60,
        workers: int = 0,
    ) -> None:
        """Trains from where it stands to the end of the run. `callback` gets each step's number and
        loss. Its exception, or Ctrl-C, ends the run within one more step, with a checkpoint.
        """
        self._call("fit", os.fsencode(checkpoint or ""), checkpoint_every, workers, callback)

    def step(self, /, **columns: ArrayLike) -> Figures:
        """One step on a batch that has been through the maps. Gives its figures from before."""
        if columns.keys() != self._dtypes.keys():
            raise InputError(f"a batch has the columns {', '.join(self._dtypes)}")
        arrays = tuple((encode_name(k), n, cast(columns[k], n)) for k, n in self._dtypes.items())
        return Figures(*self._call("train_batch", arrays))

    def validate(self) -> Figures:
        return Figures(*self._call("validate"))

    @property
    def history(self) -> dict[str, NDArray[np.float64]]:
        """What `fit` has done: two arrays with a number for each step, and four for each epoch."""
        steps, epochs = self._call("copy_history")
        names = "lr", "loss", "epoch_loss", "accuracy", "validation_loss", "validation_accuracy"
        return dict(zip(names, [*steps.T, *epochs.T], strict=True))

    def weights(self) -> dict[str, NDArray[Any]]:
        """Copies, named as MODEL.INITIALIZER."""
        return {f"{model}.{name}": array for model, name, array in self._call("copy_learned")}

    def save(self, path: Path, model: str | None = None) -> None:
        """Writes an ONNX file. `model` chooses among several that are trained."""
        self._call("use_file", SAVE_MODEL, os.fsencode(path), model)

    def save_checkpoint(self, path: Path) -> None:
        self._call("use_file", SAVE_CHECKPOINT, os.fsencode(path), None)

    def resume(self, path: Path) -> None:
        self._call("use_file", RESUME, os.fsencode(path), None)
