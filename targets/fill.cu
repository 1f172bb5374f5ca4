#include "targets/fill.hpp"

#include <vector>

#include "targets/memory_order.hpp"

namespace warpcheck {
namespace {

using detail::Axes;
using detail::Digest;
using detail::group_size;
using detail::Memory;
using detail::Pack;

// As many as a kernel's 4 KiB of parameters hold.
constexpr int fills_in_a_launch = 6;
constexpr int inspections_in_a_launch = 12;

// How many of the groups that it could take go to the bulk path: a launch of faster code that knows
// fewer dtypes and layouts. On a GPU, a short tensor does not repay that launch. It runs beside the
// general one, which is always needed for the canaries.
std::int64_t bulk_groups(const Executor& executor, const TensorTask& task, std::int64_t groups) {
  const bool is_short = executor.on_gpu && groups < 1 << 15;
  return task.canaries_only || is_short || size_of(task.tensor->layout.dtype) == 8 ? 0 : groups;
}

struct Fill {
  std::int64_t count, first_slot;
  Counter* totals;  // Null if the elements get poison.
  Memory memory;
  Axes axes;
  RecipeDraw draw;
  const void* source;
  std::uint64_t poison;

  WARPCHECK_PORTABLE void operator()(std::int64_t slot, Counter* checksum) const {
    const auto store = [&](std::int64_t offset, std::uint64_t word) {
      store_word(memory.data, offset, memory.dtype, word);
    };
    if ((slot += first_slot) >= memory.groups) return store(memory.canary_offset(slot), poison);
    if (totals == nullptr)
      return memory.for_elements(slot, [&](std::int64_t offset) { store(offset, poison); });

    Digest digest = memory.digest(slot);
    std::int64_t index = slot * group_size;
    Axes::Place place = axes.place_of(index);
    memory.for_elements(slot, [&](std::int64_t offset) {
      if (axes.elements_left(place) == 0) place = axes.place_of(index);
      const std::uint64_t word = source != nullptr
                                     ? load_word(source, axes.dense_position(place), memory.dtype)
                                     : draw.word(axes.coordinate(place));
      store(offset, word);
      digest.add_word(word, memory.dtype);
      ++place.along;
      ++index;
    });
    *checksum += digest.finished();
  }
};

template <Dtype Type>
using WordOf = std::conditional_t<Type == Dtype::f32, std::uint32_t, std::uint16_t>;

// Draws whole groups of floats, by the recipe that is given or else by any.
template <Dtype Type, Recipe... Known>
struct BulkFill {
  struct Overlaps;
  using Word = WordOf<Type>;
  std::int64_t count;
  Counter* totals;
  Memory memory;
  Axes axes;
  RecipeDraw draw;

  WARPCHECK_PORTABLE void operator()(std::int64_t group, Counter* checksum) const {
    const std::int64_t first = group * group_size;
    Axes::Place place = axes.place_of(first);
    Pack<Word> pack{};
    // Only a draw that `is_plain` is given this recipe.
    constexpr bool is_plain = ((Known == Recipe::uniform) || ...);
    if (is_plain && axes.elements_left(place) >= group_size) {
      pack = draw_plainly(axes.coordinate(place));
    } else {
      WARPCHECK_UNROLL(1)
      for (int i = 0; i < group_size; ++i, ++place.along) {
        if (axes.elements_left(place) == 0) place = axes.place_of(first + i);
        pack.shift(
            static_cast<Word>(draw.template float_bits<Type, Known...>(axes.coordinate(place))));
      }
    }
    memory.store(group, pack);
    *checksum += pack.checksum(memory.digest(group));
  }

  // A group that lies within one line.
  WARPCHECK_PORTABLE Pack<Word> draw_plainly(Coordinate at) const {
    Pack<Word> pack;
    // Along a row, the first of Philox's products are the same for the whole group.
    const auto column = static_cast<std::uint32_t>(at.column);
    if (axes.lines_are_rows() && at.column < UINT32_MAX - group_size) {
      WARPCHECK_UNROLL(group_size)
      for (std::uint32_t i = 0; i < group_size; ++i)
        pack.words[i] = static_cast<Word>(draw.plain_bits<Type>({at.row, column + i, false}));
    } else {
      WARPCHECK_UNROLL(group_size)
      for (int i = 0; i < group_size; ++i, axes.step(at))
        pack.words[i] = static_cast<Word>(draw.plain_bits<Type>(at));
    }
    return pack;
  }
};

// Fills the groups before the job's `first_slot`, which the general path has left out.
template <Dtype Type>
void fill_in_bulk(const Executor& executor, const Fill& job) {
  const auto draw_by = [&]<Recipe... Known>() {
    const BulkFill<Type, Known...> bulk{job.first_slot, job.totals, job.memory, job.axes, job.draw};
    executor.sum_each<1, 1>(std::span(&bulk, 1));
  };
  // These make up two thirds of the generator's tensors.
  if (job.draw.is_plain()) return draw_by.template operator()<Recipe::uniform>();
  if (job.draw.recipe() == Recipe::exact) return draw_by.template operator()<Recipe::exact>();
  if (job.draw.recipe() == Recipe::sparse) return draw_by.template operator()<Recipe::sparse>();
  draw_by.template operator()<>();
}

void fill_in_bulk(const Executor& executor, const Fill& job) {
  if (job.memory.dtype == Dtype::f32) return fill_in_bulk<Dtype::f32>(executor, job);
  if (job.memory.dtype == Dtype::f16) return fill_in_bulk<Dtype::f16>(executor, job);
  fill_in_bulk<Dtype::bf16>(executor, job);
}

struct Inspect {
  std::int64_t count, first_slot;
  Counter* totals;  // An Inspection.
  Memory memory;
  std::uint64_t poison;

  WARPCHECK_PORTABLE void operator()(std::int64_t slot, Counter* sums) const {
    if ((slot += first_slot) < memory.groups) {
      Digest digest = memory.digest(slot);
      memory.for_elements(slot, [&](std::int64_t offset) {
        digest.add_word(load_word(memory.data, offset, memory.dtype), memory.dtype);
      });
      sums[0] += digest.finished();
      return;
    }
    const std::int64_t offset = memory.canary_offset(slot);
    if (load_word(memory.data, offset, memory.dtype) == poison) return;
    sums[1] += 1;
    raise_to(totals[2], ~static_cast<Counter>(offset + canary_bytes));
  }
};

struct BulkInspect {
  struct Overlaps;
  std::int64_t count;
  Counter* totals;
  Memory memory;

  WARPCHECK_PORTABLE void operator()(std::int64_t group, Counter* checksum) const {
    const Digest digest = memory.digest(group);
    const int size = size_of(memory.dtype);
    *checksum += size == 2   ? Pack<std::uint16_t>::load(memory.data, group).checksum(digest)
                 : size == 4 ? Pack<std::uint32_t>::load(memory.data, group).checksum(digest)
                             : Pack<std::uint8_t>::load(memory.data, group).checksum(digest);
  }
};

struct Gather {
  TensorView<max_rank> tensor;
  WarpcheckWindow window;
  void* dense;

  WARPCHECK_PORTABLE void operator()(std::int64_t index) const {
    const Division at = divide(index, window.columns);
    const std::int64_t from = tensor.offset(window.row + at.quotient, window.column + at.remainder);
    store_word(dense, index, tensor.dtype, load_word(tensor.data, from, tensor.dtype));
  }
};

#ifdef __CUDACC__
static_assert(sizeof(detail::Batch<Fill, fills_in_a_launch>) <= 4096 &&
              sizeof(detail::Batch<Inspect, inspections_in_a_launch>) <= 4096);
#endif

}  // namespace

void fill(const Executor& executor, std::span<const TensorTask> tasks, std::uint64_t seed,
          std::uint8_t poison) {
  std::vector<Fill> jobs;
  std::vector<Fill> bulk;
  for (const TensorTask& task : tasks) {
    const Layout& layout = task.tensor->layout;
    const Memory memory(*task.tensor);
    RecipeDraw draw(layout.tensor->values, scramble(seed) ^ hash_of(layout.name()), layout.dtype);
    draw.is_nonnegative =
        layout.spec->kind == TensorKind::nonnegative || !has_negatives(layout.dtype);
    auto* totals = reinterpret_cast<Counter*>(task.inspection);
    const bool draws_floats = task.source == nullptr && draw.draws_floats();
    const std::int64_t groups = bulk_groups(executor, task,
                                            totals == nullptr ? memory.dense_groups()
                                            : draws_floats    ? memory.whole_groups()
                                                              : 0);
    const std::int64_t first = task.canaries_only ? memory.groups : groups;
    jobs.push_back({memory.slots - first, first, totals, memory, Axes(layout), draw, task.source,
                    word_filled_with(poison, layout.dtype)});
    if (groups > 0 && totals != nullptr) bulk.push_back(jobs.back());
    if (groups > 0 && totals == nullptr)
      executor.set_bytes(memory.data, poison, groups * group_size * size_of(layout.dtype));
  }
  executor.sum_each<1, fills_in_a_launch, Fill>(jobs);
  for (const Fill& job : bulk) fill_in_bulk(executor, job);
}

void inspect(const Executor& executor, std::span<const TensorTask> tasks, std::uint8_t poison) {
  std::vector<Inspect> jobs;
  std::vector<BulkInspect> bulk;
  for (const TensorTask& task : tasks) {
    const Memory memory(*task.tensor);
    auto* totals = reinterpret_cast<Counter*>(task.inspection);
    const std::int64_t groups = bulk_groups(executor, task, memory.dense_groups());
    if (groups > 0) bulk.push_back({groups, totals, memory});
    const std::int64_t first = task.canaries_only ? memory.groups : groups;
    jobs.push_back(
        {memory.slots - first, first, totals, memory, word_filled_with(poison, memory.dtype)});
  }
  executor.sum_each<2, inspections_in_a_launch, Inspect>(jobs);
  executor.sum_each<1, inspections_in_a_launch, BulkInspect>(bulk);
}

void gather(const Executor& executor, const DLTensor& tensor, void* dense) {
  const TensorView<max_rank> view(tensor);
  gather(executor, tensor, {0, 0, view.rows, view.columns}, dense);
}

void gather(const Executor& executor, const DLTensor& tensor, const WarpcheckWindow& window,
            void* dense) {
  executor.for_each(window.rows * window.columns,
                    Gather{TensorView<max_rank>(tensor), window, dense});
}

void set_bytes(const Executor& executor, void* data, std::uint8_t value, std::size_t count) {
  executor.set_bytes(data, value, count);
}

}  // namespace warpcheck
