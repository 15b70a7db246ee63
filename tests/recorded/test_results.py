from tests.support.recorded import each_case


@each_case("core", "libraries", "async", "assorted")
def test_nvcc_ptx_gives_the_bits_of_an_h100(case):
    case.verify()


@each_case("core", "async", slow=("libraries", "assorted"))
def test_source_through_nvrtc_gives_the_bits_of_an_h100_and_no_finding(case):
    case.verify(nvrtc=True)
