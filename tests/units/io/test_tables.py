"""CSV and TSV files, as people and spreadsheets save them."""

import csv
from pathlib import Path

import numpy as np
import pytest
from harness import check, millrace, refused, run

TABLE = [[1.5, -2, 3000], [0.125, 5e-7, 1234.5]]
NAN = np.nan
SAVED = {
    "1.5,-2,3000\n0.125,5e-7,1234.5": TABLE,
    "\ufeffx;y;z\r\n1,5;-2;3000\r\n0,125;5E-07;1234,5\r\n": TABLE,
    "x\ty\tz\r1.5\t\u22122\t+3000\r.125\t5e-7\t1234.50\r": TABLE,
    'Scan 5, again\n\nExposure,0.5\n"x, mm","y\n(s)",z\n'
    '1.5, -2 ,"3,000"\n\n0.125,5e-7,"1,234.5"\n,,\n\n': TABLE,
    "sep=|\n1.5|-2|3000\n0.125|5e-7|1234.5\n": TABLE,
    "# x y z\n 1.5   -2 3000\n# later\n0.125 5e-7 1234.5\n": TABLE,
    ";;;;\n;x;y;z;\n;1,5;-2;3.000;\n;0,125;5e-7;1\u00a0234,5;\n": TABLE,
    '"1,5","-2","3000"\n"0,125","5e-7","1234,5"\n': TABLE,
    "x,y,z\r\r\n1.5,-2,3000\r\r\n0.125,5e-7,1234.5\r\r\n": TABLE,
    "1,5 -2 3000\n0,125 5e-7 1234,5\n": TABLE,
    '"nm","400","500"\n1,2,3\n': [[1, 2, 3]],
    '"400","500"\n1,2\n': [[1, 2]],
    '"400","500"\n"1","2"\n': [[400, 500], [1, 2]],
    ",a,b\n0,7,8\n": [[0, 7, 8]],
    "a,b,c\n1,,\n#N/A,inf,\nTRUE,NA,\n": [[1, NAN, NAN], [NAN, np.inf, NAN], [1, NAN, NAN]],
    "Scan 5\n\nangle\n1\n#note\n2.5\n\n": [[1], [2.5]],
    'Na\n1\n""\n2\n""\n': [[1], [NAN], [2], [NAN]],
    "Exposure,0.5\n2theta,counts\n10,7\n": [[10, 7]],
    "frame counts\n1 512\n2 498\n": [[1, 512], [2, 498]],
    'Report\n""\nangle\n1.5\n': [[1.5]],
    "sep=,\nangle\n1.5\n": [[1.5]],
    "1 512\n": [[1, 512]],
    "1,5\n2,7\n": [[1, 5], [2, 7]],
    "area,mean\n": np.zeros((0, 2)),
}


def test_tables_as_they_are_saved():
    cases = {}
    for number, (text, table) in enumerate(SAVED.items()):
        for encoding in ("utf-8", "utf-16"):
            path = Path(f"{number}-{encoding}.csv")
            path.write_bytes(
                (text if encoding == "utf-8" else text.lstrip("\ufeff")).encode(encoding)
            )
            cases[f"{{type: read, path: {path}}}"] = np.array(table, "f8")
    Path("latin.TSV").write_bytes("Länge\n1,5\n2\n".encode("latin-1"))
    check(cases | {"{type: read, path: latin.TSV}": np.array([[1.5], [2]])}, tolerance=0)


# A row that may be data: the line that is named, and the table if it is read, or skipped.
UNCLEAR = {
    "a,b\n1,2\n,\n3,4\n": (3, [[1, 2], [NAN, NAN], [3, 4]], [[1, 2], [3, 4]]),
    "a;b\n;\n3;4\n;\n": (2, [[NAN, NAN], [3, 4], [NAN, NAN]], [[3, 4]]),
    ",\n3,4\n": (1, [[NAN, NAN], [3, 4]], [[3, 4]]),
    "angle\n1\n\n2.5\n": (3, [[1], [NAN], [2.5]], [[1], [2.5]]),
    ",0,1\n0,7,8\n": (1, [[NAN, 0, 1], [0, 7, 8]], [[0, 7, 8]]),
    '"400","500"\n': (1, [[400, 500]], np.zeros((0, 2))),
    '"1,5","2,5"\n3,4\n': (1, [[1.5, 2.5], [3, 4]], [[3, 4]]),
    "nm,400,500\n1,2,3\n": (1, None, [[1, 2, 3]]),
    "<0.1,<0.1\n3,4\n": (1, None, [[3, 4]]),
    "a,b\n<0.1,<0.1\n3,4\n": (2, None, [[3, 4]]),
    "a,b\n\n5 mm,6 mm\n3,4\n": (3, None, [[3, 4]]),
    "a,b\nn.d.,n.d.\n3,4\n": (2, None, [[3, 4]]),
    "-,-\n3,4\n": (1, None, [[3, 4]]),
    "1 2\n3,4\n5,6.5\n": (1, None, [[3, 4], [5, 6.5]]),
    "angle\nca. 3\n1\n": (2, None, [[1]]),
    "#1,10\n2,20\n": (1, None, [[2, 20]]),
    "a,b\n2,20\n#A3,30\n": (3, None, [[2, 20]]),
    "id,v\n#1,10\n#2,\nA3,30\n# end\n": (2, [[10], [NAN], [30]], [[30]]),
    "id,v\nA,1\n,\nB,\n": (3, [[1], [NAN], [NAN]], [[1], [NAN]]),
    "id,v\nA,1\nB,2\nTotal,3\n": (4, [[1], [2], [3]], [[1], [2]]),
    "id,v\n,mm\nA,1\n": (2, None, [[1]]),
}


def test_no_row_that_could_be_data_vanishes():
    cases = {}
    for number, (text, (line, *tables)) in enumerate(UNCLEAR.items()):
        Path(f"{number}.csv").write_text(text)
        unit = f"{{type: read, path: {number}.csv" + ", columns: v" * text.startswith("id,")
        refused(f"x: {unit}}}", f"line {line}:", "unclear_rows")
        for rule, table in zip(("read", "skip"), tables):
            if table is not None:
                cases[f"{unit}, unclear_rows: {rule}}}"] = np.array(table, "f8")
    check(cases, tolerance=0)


def test_an_unclear_decimal_mark_is_asked_for():
    marks = {
        ("a.csv", "Wert\n1,5\n2,25\n"): ([[1, 5], [2, 25]], [[1.5], [2.25]]),
        ("b.csv", "1,05\n"): ([[1, 5]], [[1.05]]),
        ("c.csv", "a;b\n1.234;5\n"): ([[1.234, 5]], [[1234, 5]]),
        ("d.tsv", "a\tb\n1\t1,234\n"): ([[1, 1234]], [[1, 1.234]]),
        ("e.tsv", "x,y\n1,2500\n3,4\n"): ([[1, 2500], [3, 4]], [[1.25], [3.4]]),
    }
    cases = {}
    for (name, text), tables in marks.items():
        Path(name).write_text(text)
        assert "decimal: comma" in millrace("inspect", name, status=2).stderr
        for mark, table in zip(("point", "comma"), tables):
            cases[f"{{type: read, path: {name}, decimal: {mark}}}"] = np.array(table, "f8")
    check(cases, tolerance=0)


def test_random_tables_from_python_s_csv_module(rng):
    cases = {}
    for number in range(150):
        rows, columns = rng.integers(2, 6), rng.integers(1, 5)
        table = rng.normal(size=(rows, columns)) * 10.0 ** rng.integers(-6, 7, columns)
        table = np.where(rng.random(columns) < 0.5, np.rint(table) + 0, table)
        separator = rng.choice(list(",;\t| "))
        mark = rng.choice([".", ","]) if columns > 1 and separator != "," else "."
        cells = [[repr(x).removesuffix(".0").replace(".", mark) for x in r] for r in table.tolist()]
        if columns > 1 and separator != " " and rng.random() < 0.3:
            place = 1, rng.integers(columns)
            table[place], cells[1][place[1]] = NAN, ""
        names = [str(name) for name in rng.permutation(["x", "t (s)", "a,b", "ch1"])[:columns]]
        picked = rng.permutation(columns)[:2] if rng.random() < 0.4 else None
        if picked is not None:
            names.append("note")
            cells = [[*row, rng.choice(["p 1.tif", 'a "b"', "1;2|3", "x\ny"])] for row in cells]
        has_header = picked is not None or rng.random() < 0.7
        with open(f"{number}.csv", "w", newline="") as file:
            ending = rng.choice(["\n", "\r\n"])
            if has_header:
                file.write(rng.choice(["", f"# 1,2 3{ending}", f"Run of May 5{ending * 2}"]))
            quoting = csv.QUOTE_ALL if rng.random() < 0.2 else csv.QUOTE_MINIMAL
            writer = csv.writer(file, delimiter=separator, lineterminator=ending, quoting=quoting)
            writer.writerows([names] * has_header + cells)
        more = "" if picked is None else f", columns: {[names[place] for place in picked]}"
        cases[f"{{type: read, path: {number}.csv{more}}}"] = (
            table if picked is None else table[:, picked]
        )
    check(cases, tolerance=0)


def test_any_header_that_is_written_reads_back_as_one(rng):
    words = ["400", "0.5", "-1", "1e3", "nan", "true", "#1", "#", "2theta", "<1", "x", "a|1", "1 2"]
    units, arrays, cases = [], {}, {}
    for number in range(60):
        names = rng.permutation(words)[: rng.integers(1, 4)].tolist()
        table = arrays[f"x{number}"] = rng.integers(0, 999, (rng.integers(1, 4), len(names)))
        path = f"path: {number}.{rng.choice(['csv', 'tsv'])}"
        units.append(f"w{number}: {{type: write, in: x{number}, {path}, columns: {names}}}")
        cases[f"{{type: read, {path}}}"] = table.astype("f8")
        cases[f"{{type: read, {path}, columns: {names[-1:]}}}"] = table[:, -1:].astype("f8")
    run("\n".join(units), **arrays)
    check(cases, tolerance=0)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a,b\n1,2\n\n3,x\n", ["line 4", "'x'"]),
        ("a,b\n1,oops\n3,4\n", ["line 2", "'oops'"]),
        ("1,2x\n3,4\n", ["line 1", "'2x'"]),
        ("name,size\nfirst,1\nsecond,2\n", ["line 2", "'first'"]),
        ("a\n#DIV/0!\n4\n", ["line 2", "#DIV/0!"]),
        ("1,2,3\r\n4,5\r\n", ["line 2 has 2 cells", "others have 3"]),
        ("a;b\n1,5;2.5\n", ["'1,5'", "'2.5'"]),
        ("998\n1 002\n", ["line 1 has 1 cell"]),
        ("a;b\n1;2\n3;1 234,5\n", ["line 3", "'1 234,5'"]),
        ('1,2\n3,"4\n5,6\n', ["line 2", "quote"]),
        ("\n\n", ["empty"]),
        ("1\0,\0", ["not text"]),
    ],
)
def test_unclear_tables_are_refused(text, words):
    Path("a.csv").write_bytes(text.encode())
    said = millrace("inspect", "a.csv", status=2).stderr
    assert all(word in said for word in words), said


def test_columns_by_name():
    Path("a.csv").write_text("Scan 5\nfile;Angle;400;t;T\np 1.tif;0,5;7;1;2\np 2.tif;1,25;;3;4\n")
    read = "{type: read, path: a.csv, columns: %s}"
    cases = {read % "[400, angle]": [[7, 0.5], [NAN, 1.25]], read % "T": [[2.0], [4]]}
    check({text: np.array(table) for text, table in cases.items()}, tolerance=0)
    refused("x: " + read % "[t, angel]", "line 2 has 'file', 'Angle'")
    refused("x: " + read % "file", "line 3", "'p 1.tif' is not a number")
    for text, cause in {
        "a,a\n1,2": "twice",
        "a\n1,5\n2,5": "2 cells",
        "b,a\n1,2\n3": "1 cell",
    }.items():
        Path("a.csv").write_text(text)
        refused("x: " + read % "a", cause)
    refused("y: {type: read, path: in-x.npy, columns: a}", "CSV", x=np.zeros(1))


def test_written_tables_read_back_the_same(rng):
    doubles = rng.normal(size=(30, 2)) * 10.0 ** rng.integers(-300, 300, (30, 2))
    doubles[0] = np.nan, -np.inf
    singles = rng.normal(size=40).astype("f4")
    run(
        """
        a: {type: write, in: doubles, path: doubles.csv, columns: ['x, "mm"', y]}
        b: {type: write, in: singles, path: singles.csv}
        c: {type: write, in: large, path: large.tsv, columns: [low, high]}
        d: {type: write, in: mask, path: mask.csv}
        e: {type: write, in: none, path: none.csv, columns: [p, q]}
        """,
        doubles=doubles,
        singles=singles,
        large=np.array([-(2**63), 2**63 - 1]),
        mask=np.array([[True, False]]),
        none=np.zeros((0, 2)),
    )
    assert Path("doubles.csv").read_text().startswith('"x, ""mm""",y\n')
    np.testing.assert_array_equal(np.loadtxt("doubles.csv", delimiter=",", skiprows=1), doubles)
    np.testing.assert_array_equal(np.loadtxt("singles.csv", "f4"), singles)
    assert Path("large.tsv").read_text() == f"low\thigh\n{-(2**63)}\t{2**63 - 1}\n"
    assert Path("mask.csv").read_text() == "1,0\n"
    assert Path("none.csv").read_text() == "p,q\n"
    check({"{type: read, path: doubles.csv}": doubles}, tolerance=0)
    refused("w: {type: write, in: x, path: a.csv, columns: [a]}", "1 name", x=doubles)
    refused("w: {type: write, in: x, path: a.csv}", "two axes", x=np.zeros((2, 2, 2)))
