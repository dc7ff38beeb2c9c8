// One CUTLASS 3 block-scaled NVFP4 GEMM for sm_120 (-DFP4), or a Hopper (-DHOPPER) or Ampere GEMM.
#include <cutlass/cutlass.h>
#if defined(FP4) || defined(HOPPER)
#include <cute/tensor.hpp>
#include <cutlass/epilogue/collective/collective_builder.hpp>
#include <cutlass/gemm/collective/collective_builder.hpp>
#include <cutlass/gemm/device/gemm_universal_adapter.h>
#include <cutlass/gemm/kernel/gemm_universal.hpp>
namespace c = cutlass;
using namespace cute;
#ifdef FP4
using Arch = c::arch::Sm120;
using Op = c::arch::OpClassBlockScaledTensorOp;
using Elem = c::nv_float4_t<c::float_e2m1_t>;
constexpr int Al = 32;
using TK = _128;
#else
using Arch = c::arch::Sm90;
using Op = c::arch::OpClassTensorOp;
using Elem = c::half_t;
constexpr int Al = 8;
using TK = _64;
#endif
using TileS = Shape<_128, Int<TN>, TK>;
using Cl = Shape<_1, _1, _1>;
using Row = c::layout::RowMajor;
using Epi = c::epilogue::collective::CollectiveBuilder<
    Arch, Op, TileS, Cl, c::epilogue::collective::EpilogueTileAuto, float, float, c::bfloat16_t,
    Row, 8, c::bfloat16_t, Row, 8, c::epilogue::collective::EpilogueScheduleAuto>::CollectiveOp;
using Main = c::gemm::collective::CollectiveBuilder<
    Arch, Op, Elem, Row, Al, Elem, c::layout::ColumnMajor, Al, float, TileS, Cl,
    c::gemm::collective::StageCountAutoCarveout<int(sizeof(Epi::SharedStorage))>,
    c::gemm::collective::KernelScheduleAuto>::CollectiveOp;
using G = c::gemm::device::GemmUniversalAdapter<
    c::gemm::kernel::GemmUniversal<Shape<int, int, int, int>, Main, Epi>>;
cutlass::Status run(G::Arguments const &a, void *w)
{
    G g;
    return g.run(a, w);
}
#else
#include <cutlass/gemm/device/gemm.h>
namespace c = cutlass;
using G = c::gemm::device::Gemm<c::half_t, c::layout::RowMajor, c::half_t, c::layout::ColumnMajor,
                                c::half_t, c::layout::RowMajor, float, c::arch::OpClassTensorOp,
                                c::arch::Sm80, c::gemm::GemmShape<128, TN, 32>,
                                c::gemm::GemmShape<64, TN / 2, 32>>;
cutlass::Status run(G::Arguments const &a, void *w)
{
    G g;
    return g(a, w);
}
#endif
