"""Item labels as text that a file can hold."""

from collections import Counter

from stagewise._data.labels import Items, Unseen
from stagewise._runtime.errors import InputError
from stagewise._runtime.phrases import quoted


def item_names(items: Items) -> list[str]:
    real = Counter(str(item) for item in items if not isinstance(item, Unseen))
    for name, count in real.items():
        if count > 1:
            raise InputError(f"several items would be written as {quoted(name)}")
        is_encodable = name.encode(errors="replace").decode() == name
        if not name or name != name.strip() or "\0" in name or not is_encodable:
            raise InputError(
                f"a file cannot hold the name {quoted(name)}, "
                "which is empty, has outer spaces or is not text"
            )
    prefix = "unseen "
    while any(name.startswith(prefix) for name in real):
        prefix = f"_{prefix}"
    return [f"{prefix}{item.number}" if isinstance(item, Unseen) else str(item) for item in items]


def refuse_signs(names: list[str], signs: str, kind: str) -> None:
    for name in names:
        if found := set(name) & set(signs):
            raise InputError(
                f"{kind} cannot hold the name {quoted(name)}, because of its {quoted(min(found))}"
            )
