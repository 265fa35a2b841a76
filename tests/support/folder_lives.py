"""A drop folder's life: files that come, are corrected, moved and cleaned up, and the table that they should give."""

import random
import shutil
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

SETTINGS = [
    {},
    {"key": "id"},
    {"key": "id", "history": True},
    {"key": "id", "deletes": "soft", "store_changes": True},
]


@dataclass
class Delivery:
    number: int
    path: Path
    rows: list
    loaded: list | None = None  # As of the last run that could read it.
    is_readable: bool = True
    is_removed: bool = False


class FolderLife:
    def __init__(self, project, seed):
        self.project = project
        self.random = random.Random(seed)
        self.settings = SETTINGS[seed % len(SETTINGS)]
        self.deliveries = []
        self.busy = set()  # Those that something has happened to since the last run.
        self.table = {}  # Of a merge: by key, the delivery that it comes from and the row.
        self.serial = 0
        self.story = []
        project.manifest(
            source={"plugin": "files", "url": "in", "null_text": ["N/A", "-"]},
            defaults=self.settings | {"on_bad_row": "reject"},
        )

    def new_rows(self):
        self.serial += 1
        keys = self.random.sample(range(1, 13), self.random.randint(1, 5))
        return [(key, Decimal(self.serial * 100 + key) / 4) for key in keys]

    def save(self, delivery, plainly=False):
        """As one of several programs would, and perhaps with a bad row."""
        pick = (lambda choices: choices[0]) if plainly else self.random.choice
        lines = [pick(["id,amt", "id,amt", "ID,Amt", "\ufeffid,amt", ""])]
        lines += [f"{key},{'N/A' if amount is None else f'{amount:.2f}'}" for key, amount in delivery.rows]
        lines += pick([[], [], ["99,soon"]])
        text = pick(["\n", "\r\n"]).join(filter(None, lines)) + "\n"
        self.project.write(delivery.path, text.replace(",", pick([",", ",", "\t"])))
        delivery.is_readable = True

    def some(self, readable=True):
        free = [one for one in self.deliveries if not one.is_removed and one.number not in self.busy]
        free = [one for one in free if one.is_readable or not readable]
        if chosen := self.random.choice(free or [None]):
            self.busy.add(chosen.number)
        return chosen

    def arrive(self, plainly=False):
        taken = {one.number for one in self.deliveries}
        free = [number for number in range(1, max(taken, default=0) + 4) if number not in taken]
        number = self.random.choice(free if self.random.random() < 0.3 else free[-3:])
        folder = "in/t/done" if self.random.random() < 0.15 else "in/t"
        delivery = Delivery(number, self.project.folder / folder / f"day-{number}.csv", self.new_rows())
        self.deliveries = sorted([*self.deliveries, delivery], key=lambda one: one.number)
        self.busy.add(number)
        self.save(delivery, plainly)

    def correct(self):
        if delivery := self.some(readable=False):
            new = self.new_rows()
            kept = [(key, None) for key, _ in delivery.rows[:1] if key not in dict(new)]
            delivery.rows = new + kept
            self.save(delivery)

    def grow(self):
        if delivery := self.some():
            more = self.new_rows()
            text = delivery.path.read_bytes().decode()
            mark = "\t" if "\t" in text else ","
            self.project.write(
                delivery.path, text + "".join(f"{key}{mark}{amount:.2f}\n" for key, amount in more)
            )
            delivery.rows = delivery.rows + more

    def spoil(self):
        if delivery := self.some():
            self.project.write(delivery.path, self.random.choice(["", 'id,amt\n1,"2\n']))
            delivery.is_readable = False

    def send_again(self):
        if delivery := self.some():
            self.project.write(delivery.path, delivery.path.read_bytes())

    def copy(self):
        if delivery := self.some():
            self.serial += 1
            shutil.copy2(delivery.path, delivery.path.with_stem(f"{delivery.path.stem} ({self.serial})"))

    def archive(self):
        if delivery := self.some():
            (folder := delivery.path.parent / "done").mkdir(exist_ok=True)
            delivery.path = delivery.path.rename(folder / delivery.path.name)

    def clean_up(self):
        if delivery := self.some(readable=False):
            delivery.path.unlink()
            delivery.is_readable, delivery.is_removed = False, True

    def note_run(self):
        """A file that cannot be read stands for the rows that the table has of it."""
        table = {}
        for one in self.deliveries:
            if one.is_readable:
                one.loaded = one.rows
                table |= {row[0]: (one.number, row) for row in one.rows}
            else:
                table |= {key: held for key, held in self.table.items() if held[0] == one.number}
        self.table = table
        self.busy.clear()

    def check(self):
        if "key" in self.settings:
            expected = [row for _, row in self.table.values()]
        else:
            expected = [row for one in self.deliveries for row in one.loaded or []]
        live = "WHERE _weir_deleted_at IS NULL" if "deletes" in self.settings else ""
        queries = [f"SELECT id, amt FROM t {live}"]
        if "history" in self.settings:
            queries.append("SELECT id, amt FROM t__history WHERE _weir_to IS NULL")
        for query in queries:
            found = [
                (key, amount if amount is None else float(amount))
                for key, amount in self.project.query(query)
            ]
            wanted = [(key, amount if amount is None else float(amount)) for key, amount in expected]
            assert sorted(found, key=str) == sorted(wanted, key=str), self.story

    def run(self):
        self.story.append(way := self.random.choice(["run"] * 4 + ["killed", "reload", "verified"]))
        if way == "killed":
            self.project.run_until_sync(self.random.randint(1, 6))
        self.project.run(*["--reload"] * (way == "reload"))
        if way == "verified":
            self.project.command("verify")
        self.note_run()
        self.check()


def play_folder_life(project, seed):
    life = FolderLife(project, seed)
    life.arrive(plainly=True)
    life.run()
    events = [life.arrive] * 3 + [life.correct] * 2
    events += [life.grow, life.spoil, life.send_again, life.copy, life.archive, life.clean_up]
    for _ in range(8):
        for event in life.random.choices(events, k=life.random.randint(1, 3)):
            life.story.append(event.__name__)
            event()
        life.run()
