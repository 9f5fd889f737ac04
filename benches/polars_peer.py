"""What `nightdesk parse` does, in Polars' streaming engine: `polars_peer.py JOB FILE OUT [FIELDS]`.

It prints the seconds that it took once Python and Polars had started.
"""

import json
import sys
import time

import polars as pl


def typed(field: dict[str, str]) -> pl.Expr:
    text = pl.col("line").str.slice(int(field["start"]) - 1, int(field["length"])).str.strip_chars()
    conversions = {
        "TEXT": text,
        "INTEGER": text.cast(pl.Int64),
        "DECIMAL": text.cast(pl.Decimal(18, 2)),
        "DATE": text.str.to_date("%Y-%m-%d"),
        "BOOLEAN": text == "true",
    }
    return conversions[field["type"]].alias(field["name"])


def element(name: str) -> list[pl.Expr]:
    escaped = pl.col(name).str.replace_many(["&", "<", ">"], ["&amp;", "&lt;", "&gt;"])
    return [pl.lit(f"<{name}>"), escaped, pl.lit(f"</{name}>")]


def main() -> None:
    start = time.perf_counter()
    job, file, out = sys.argv[1:4]
    if job == "fixed":
        pl.scan_lines(file, name="line").select(map(typed, json.loads(sys.argv[4]))).sink_ndjson(out)
    elif job == "json":
        pl.scan_csv(file, infer_schema=False).sink_ndjson(out)
    else:
        rows = pl.scan_csv(file, infer_schema=False)
        elements = [part for name in rows.collect_schema() for part in element(name)]
        records = rows.select(pl.concat_str(pl.lit("<record>"), *elements, pl.lit("</record>")))
        records.sink_csv(out, include_header=False, quote_style="never")
    print(time.perf_counter() - start)


if __name__ == "__main__":
    main()
