from tests.support.findings import findings_of
from tests.support.recorded import each_case, module


@each_case("faults")
def test_a_planted_fault_is_found_on_its_lines_and_a_look_alike_is_not(case):
    if case.finding is None:
        for seed in range(3):
            case.verify(seed=seed)
        return
    lines = enumerate(case.path.read_text().splitlines(), 1)
    marked = {number for number, line in lines if "FAULT" in line}
    launch = module(case.path)[case.kernel], case.grid, case.block
    for seed in range(3):
        found = findings_of(*launch, *case.arguments(), shared_bytes=case.shared_bytes, seed=seed)
        assert {finding.kind for finding in found} == {case.finding}
        named = marked & {site.line for finding in found for site in finding.sites}
        assert named == marked if case.finding == "race" else named
