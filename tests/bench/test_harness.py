"""The benchmark's Rota side still works. No figure is judged here."""

from tests.bench import report
from tests.bench.sections import sync
from tests.bench.setting import Bench


def test_the_sync_section_measures_every_row(tmp_path):
    rows = list(sync.run(Bench(tmp_path, rounds=1, scale=0.01, peers=False)))

    assert all(row.medians[report.ROTA] > 0 for row in rows)
    assert "not compared" in report.markdown(rows)
