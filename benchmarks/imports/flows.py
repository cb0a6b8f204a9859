"""Imports flow tables of 85 columns and 200,000 and 2,000,000 rows: about 100 MB and 1 GB."""

from pathlib import Path

from blueteam_env.benchmarks.imports.scaling import compare

ROWS = 200_000
_COLUMNS = (
    "Source IP,Source Port,Destination IP,Destination Port,Protocol,Timestamp,Flow Duration,"
    "Total Fwd Packets,Total Backward Packets,Total Length of Fwd Packets,"
    "Total Length of Bwd Packets"
)
_OTHERS = 73


def prepare(folder: Path, scale: int) -> list[str | Path]:
    path, statistics = folder / "flows.csv", "12.34," * _OTHERS
    with path.open("w") as table:
        table.write(f"{_COLUMNS},{'Statistic,' * _OTHERS}Label\n")
        for row in range(scale * ROWS):
            client, label = (
                (f"10.0.{row % 7}.{row % 251}", "BENIGN") if row % 5 else ("172.16.0.1", "DoS Hulk")
            )
            time = f"2017-07-05 {row // 360_000:02}:{row // 6000 % 60:02}:{row % 6000 / 100:09.6f}"
            table.write(
                f"{client},{1024 + row % 60_000},192.168.10.50,80,6,{time},{row % 900_000},"
                f"7,6,{300 + row % 99},{2000 + row % 999},{statistics}{label}\n"
            )
    return ["flows", path]


if __name__ == "__main__":
    compare("flows", prepare)
