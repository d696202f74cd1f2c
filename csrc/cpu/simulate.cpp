#include "cpu/simulate.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <stdexcept>
#include <string>
#include <unordered_set>
#include <utility>

#include "cpu/columns.h"
#include "cpu/threads.h"

namespace ev::cpu {
namespace {

constexpr int64_t kLongestInterval = int64_t{1} << 36;

// An event between two frames, packed so that sorting orders by time and then by pixel.
struct Candidate {
  static constexpr int kPixelBits = 26;
  uint64_t key;

  Candidate() = default;
  Candidate(int64_t delay, int64_t pixel, bool on) : key((delay << kPixelBits | pixel) << 1 | on) {}

  int64_t delay() const { return key >> (kPixelBits + 1); }
  int32_t pixel() const { return key >> 1 & ((1 << kPixelBits) - 1); }
  bool on() const { return key & 1; }
};

using Candidates = std::vector<Candidate>;

// Stable, so that events of one microsecond stay in the order in which they were made.
void sort_by_delay(Candidates& candidates, Candidates& spare, int64_t interval) {
  constexpr int kBits = 11;
  spare.resize(candidates.size());
  for (int shift = 0; (interval - 1) >> shift; shift += kBits) {
    const auto digit = [shift](Candidate event) {
      return event.delay() >> shift & ((1 << kBits) - 1);
    };
    std::array<int64_t, 1 << kBits> next{};
    for (Candidate event : candidates) ++next[digit(event)];
    int64_t total = 0;
    for (int64_t& count : next) total += std::exchange(count, total);
    for (Candidate event : candidates) spare[next[digit(event)]++] = event;
    candidates.swap(spare);
  }
}

void read_levels(const Simulation& simulation, int64_t frame, int64_t row, double* levels) {
  static const auto kByteLevels = [] {
    std::array<double, 256> table;
    for (int grey = 0; grey < 256; ++grey) table[grey] = log_intensity(grey / 255.0);
    return table;
  }();
  const int64_t width = simulation.sensor.width;
  const int64_t begin = frame * simulation.sensor.pixels() + row * width;
  const bool finite = with_elements(simulation.frames.slice(begin, begin + width), [&](auto get) {
    bool all = true;
    for (int64_t x = 0; x < width; ++x) {
      const double value = static_cast<double>(get(x));
      if constexpr (std::is_same_v<decltype(get(x)), uint8_t>) {
        levels[x] = kByteLevels[get(x)];
      } else {
        levels[x] = simulation.frames_are_log ? value : value < 0 ? NAN : log_intensity(value);
      }
      all &= levels[x] - levels[x] == 0;
    }
    return all;
  });
  if (!finite) {
    throw std::invalid_argument("frame " + std::to_string(frame) + ", row " + std::to_string(row) +
                                ", holds a negative intensity or a value that is not finite");
  }
}

std::vector<int64_t> choose_hot_pixels(const CameraSettings& camera, int64_t pixels) {
  // Floyd's sampling without replacement.
  Random random(camera.seed, kHotPlaces, 0);
  std::unordered_set<int64_t> taken;
  std::vector<int64_t> chosen;
  for (int64_t last = pixels - clamp<int64_t>(camera.hot_pixels, 0, pixels); last < pixels;
       ++last) {
    const int64_t pixel = random.bits() % (last + 1);
    chosen.push_back(taken.contains(pixel) ? last : pixel);
    taken.insert(chosen.back());
  }
  return chosen;
}

class Camera {
 public:
  Camera(const Simulation& simulation, const CameraState& state)
      : simulation_(simulation),
        settings_(simulation.camera),
        state_(state),
        hot_pixels_(choose_hot_pixels(settings_, simulation.sensor.pixels())),
        bands_(threads_for(simulation.sensor.pixels() * 4.0, simulation.threads)),
        allowance_(simulation.most_events) {}

  void advance(int64_t frame, int64_t from, int64_t to) {
    if (to <= from || static_cast<uint64_t>(to) - from > kLongestInterval) {
      throw std::invalid_argument("frame " + std::to_string(frame) + " is at " +
                                  std::to_string(to) + " us, after one at " + std::to_string(from) +
                                  ": times must rise, by at most 19 hours");
    }
    const int64_t interval = to - from, height = simulation_.sensor.height, bands = bands_.size();
    const double seconds = interval * 1e-6;
    spend(seconds * (settings_.noise_rate * simulation_.sensor.pixels() +
                     settings_.hot_pixel_rate * hot_pixels_.size()));
    parallel_for(bands, simulation_.threads, [&](int64_t band) {
      Candidates found = std::move(bands_[band]);
      found.clear();
      std::vector<double> levels(simulation_.sensor.width);
      for (int64_t row = height * band / bands; row < height * (band + 1) / bands; ++row) {
        read_levels(simulation_, frame, row, levels.data());
        cross_thresholds(row, levels.data(), interval, found);
        add_background(row, from, interval, found);
      }
      bands_[band] = std::move(found);
    });
    all_.clear();
    for (const Candidates& band : bands_) all_.insert(all_.end(), band.begin(), band.end());
    for (int64_t pixel : hot_pixels_) {
      poisson_process(
          Random(settings_.seed, kHotTimes, pixel, from), settings_.hot_pixel_rate * seconds,
          [&](double at, Random&) { all_.emplace_back(delay_at(at, interval), pixel, true); });
    }
    sort_by_delay(all_, spare_, interval);
    emit(from);
  }

  SimulatedEvents events;

 private:
  void spend(double count) {
    const int64_t whole = static_cast<int64_t>(lesser(count, 0x1p50));
    if (allowance_.fetch_sub(whole) >= whole) return;
    throw std::invalid_argument("these frames and settings make more than " +
                                std::to_string(simulation_.most_events) +
                                " events, the limit for one call on this machine");
  }

  void cross_thresholds(int64_t row, const double* levels, int64_t interval, Candidates& found) {
    const int64_t width = simulation_.sensor.width, first = row * width;
    const auto crossings_at = [&](int64_t x) {
      return Crossings(state_.reference[first + x], levels[x], state_.off_threshold[first + x],
                       state_.on_threshold[first + x]);
    };
    spend(vectorised([&](auto) {
      int64_t count = 0;
      for (int64_t x = 0; x < width; ++x) count += crossings_at(x).count;
      return count;
    }));
    for (int64_t x = 0; x < width; ++x) {
      const Crossings crossings = crossings_at(x);
      double &reference = state_.reference[first + x], &level = state_.level[first + x];
      for (int64_t number = 1; number <= crossings.count; ++number) {
        const double at = crossings.fraction(number, reference, level, levels[x]);
        found.emplace_back(delay_at(at, interval), first + x, crossings.step > 0);
      }
      reference += crossings.count * crossings.step;
      level = levels[x];
    }
  }

  // One process for the row, so that quiet pixels cost nothing.
  void add_background(int64_t row, int64_t from, int64_t interval, Candidates& found) const {
    const int64_t width = simulation_.sensor.width;
    const double mean = settings_.noise_rate * 1e-6 * interval * width;
    poisson_process(
        Random(settings_.seed, kBackground, row, from), mean, [&](double at, Random& random) {
          const uint64_t bits = random.bits();
          found.emplace_back(delay_at(at, interval), row * width + (bits >> 1) % width, bits & 1);
        });
  }

  void emit(int64_t from) {
    const int32_t width = simulation_.sensor.width;
    for (Candidate event : all_) {
      const int64_t t = from + event.delay();
      int64_t& ready_at = state_.ready_at[event.pixel()];
      if (t < ready_at) continue;
      if (__builtin_add_overflow(t, settings_.refractory, &ready_at)) ready_at = INT64_MAX;
      events.x.push_back(static_cast<int16_t>(event.pixel() % width));
      events.y.push_back(static_cast<int16_t>(event.pixel() / width));
      events.t.push_back(t);
      events.p.push_back(event.on());
    }
  }

  const Simulation& simulation_;
  const CameraSettings& settings_;
  const CameraState state_;
  const std::vector<int64_t> hot_pixels_;
  std::vector<Candidates> bands_;
  Candidates all_, spare_;
  std::atomic<int64_t> allowance_;
};

}  // namespace

void start_camera(const Simulation& simulation, const CameraState& state) {
  const int64_t width = simulation.sensor.width;
  const int threads = threads_for(simulation.sensor.pixels() * 10.0, simulation.threads);
  parallel_for(simulation.sensor.height, threads, [&](int64_t row) {
    read_levels(simulation, 0, row, state.level + row * width);
    for (int64_t pixel = row * width; pixel < (row + 1) * width; ++pixel) {
      state.reference[pixel] = state.level[pixel];
      state.off_threshold[pixel] = pixel_threshold(simulation.camera, pixel, false);
      state.on_threshold[pixel] = pixel_threshold(simulation.camera, pixel, true);
      state.ready_at[pixel] = INT64_MIN;
    }
  });
}

SimulatedEvents simulate(const Simulation& simulation, const CameraState& state, int64_t time,
                         int64_t first_frame) {
  Camera camera(simulation, state);
  for (int64_t frame = first_frame; frame < simulation.times.length; ++frame) {
    const int64_t next = simulation.times.get<int64_t>(frame);
    camera.advance(frame, time, next);
    time = next;
  }
  return std::move(camera.events);
}

}  // namespace ev::cpu
