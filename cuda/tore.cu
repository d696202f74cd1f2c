// A key sinks through its cell's list: each slot keeps the larger and passes the smaller on, so
// the lists end the same in any order.
#include "cuda/windows.cuh"

namespace ev::gpu {
namespace {

struct Lists {
  Rows rows;
  int32_t depth;
  uint32_t* keys;  // in the output's shape; the output itself if that is float32

  EV_HD int64_t pixels() const { return rows.request.sensor.pixels(); }
  EV_HD int64_t per_row() const { return 2 * depth * pixels(); }
};

struct Insert : Lists {
  Spans spans;

  EV_DEVICE void operator()() const {
    spans.for_each([&](Range span) {
      const EventColumns& events = rows.request.samples.events;
      const Sensor sensor = rows.request.sensor;
      int64_t times[kPerLane];
      load_times(events.t, span, times);
      const Places<uint16_t> places(events, span);
      rows.for_each(rows.samples_in(span), times, [&](const Row& row) {
        const Tore::Recent recent(row.window);
#pragma unroll
        for (int turn = 0; turn < kPerLane; ++turn) {
          const uint16_t x = places.x[turn], y = places.y[turn];
          if (!row.holds(event_of(span, turn), times[turn]) || times[turn] < recent.first ||
              x >= sensor.width || y >= sensor.height)
            continue;
          uint32_t* const list = keys + row.index * per_row() + places.on[turn] * depth * pixels() +
                                 y * sensor.width + x;
          uint32_t key = recent.key(times[turn]);
          for (int32_t rank = 0; rank < depth && key; ++rank)
            key = lesser(key, atomicMax(list + rank * pixels(), key));
        }
      });
    });
  }
};

struct FinishLists : Lists {
  EV_DEVICE void operator()() const {
    const int64_t index = thread_in_grid();
    if (index >= rows.range.size() * per_row()) return;
    const Tore::Recent recent(rows[index / per_row()].window);
    const Output out = rows.request.out;
    visit_floating(out.type, [&](auto zero) {
      using T = decltype(zero);
      reinterpret_cast<T*>(out.data)[index] = narrow<T>(recent.value<Accumulator<T>>(keys[index]));
    });
  }
};

}  // namespace

void represent(const Tore& options, const Request& request, const Queue& queue) {
  Lists lists{{request, {0, request.rows()}, nullptr, false}, options.bins, nullptr};
  const int64_t count = request.rows() * lists.per_row();
  const bool in_place = request.out.type == DType::kFloat;
  const int64_t extent_bytes = request.samples.count * sizeof(Extent);
  const int64_t bytes = extent_bytes + (in_place ? 0 : 4 * count);
  char* const workspace = queue.allocate(bytes);
  clear(queue, workspace, bytes);
  if (in_place) clear(queue, request.out.data, 4 * count);
  lists.rows.extents = reinterpret_cast<Extent*>(workspace);
  lists.keys = reinterpret_cast<uint32_t*>(in_place ? request.out.data : workspace + extent_bytes);
  find_extents(request, reinterpret_cast<Extent*>(workspace), queue);
  const Spans spans(request.samples.events.length());
  launch(queue, spans.blocks(), Insert{lists, spans});
  launch(queue, ceil_div(count, kBlock), FinishLists{lists});
}

}  // namespace ev::gpu
