// The steps of the learning ops. Python checks what users pass, and allocates; the checks here only
// keep a direct call from reaching outside its arrays.
#include "bindings/jobs.h"
#include "bindings/module.h"

namespace ev::bindings {
namespace {

bool is_double(const Tensor& tensor) { return tensor.type == DType::kDouble; }

DType accumulator_of(const Tensor& tensor) {
  return is_double(tensor) ? DType::kDouble : DType::kFloat;
}

// A map over the same samples and pixels as `model`, summed in the same precision.
Tensor map_like(const Array& array, const Tensor& model, int64_t channels) {
  const Tensor tensor = array.tensor();
  array.require(tensor.samples == model.samples && tensor.channels == channels &&
                    tensor.height == model.height && tensor.width == model.width &&
                    is_double(tensor) == is_double(model),
                "match the other arrays");
  return tensor;
}

// Contiguous sums for `model`.
char* sums_for(const Array& array, const Tensor& model, int64_t elements) {
  array.require(array.type == accumulator_of(model) && array.elements() == elements,
                "match the other arrays");
  return array.output().data;
}

Neighbourhood neighbourhood_of(int32_t radius, int32_t dilation, bool half) {
  if (radius < 0 || radius > kMaxRadius || dilation < 1) {
    throw std::invalid_argument("the radius or dilation is out of range");
  }
  return {radius, dilation, half};
}

void bind_neighbourhood(py::module_& module) {
  module.def("neighbour_dots", [](const Place& place, py::handle a_, py::handle b_, py::handle out_,
                                  int32_t radius, int32_t dilation) {
    const Array a(device_of(place), a_, "a"), b(device_of(place), b_, "b"),
        out(device_of(place), out_, "out", true);
    const Neighbourhood offsets = neighbourhood_of(radius, dilation, false);
    const Tensor map = b.tensor();
    a.require(a.type == b.type && out.type == b.type, "be of one type with b and out");
    run(place, NeighbourDots{map_like(a, map, map.channels), map,
                             map_like(out, map, offsets.count()), offsets});
  });
  module.def("neighbour_sum",
             [](const Place& place, py::handle weights_, py::handle b_, py::handle out_,
                int32_t radius, int32_t dilation, bool transposed) {
               const Array weights(device_of(place), weights_, "weights"),
                   b(device_of(place), b_, "b"), out(device_of(place), out_, "out", true);
               const Neighbourhood offsets = neighbourhood_of(radius, dilation, false);
               const Tensor map = b.tensor();
               out.require(out.type == b.type, "be of b's type");
               weights.require(weights.type == b.type || weights.type == accumulator_of(map),
                               "be of b's type");
               run(place, NeighbourSum{map_like(weights, map, offsets.count()), map,
                                       map_like(out, map, map.channels), offsets, transposed});
             });
}

// Reads the planes of an Affinities, and calls body(affinities, their tensor) in their precision.
template <class Body>
void with_affinities(const Array& dots, int32_t radius, Body body) {
  const Tensor planes = dots.tensor();
  const int64_t count = neighbourhood_of(radius, 1, true).count() + 1;
  char* const data = sums_for(dots, planes, planes.samples * count * planes.pixels());
  const auto call = [&]<class Real>(Real) {
    body(Affinities<Real>{reinterpret_cast<Real*>(data), planes.samples, planes.height,
                          planes.width, radius},
         planes);
  };
  is_double(planes) ? call(0.0) : call(0.0f);
}

template <class Real>
Real* planes_like(const Array& array, const Tensor& model, int64_t channels) {
  return reinterpret_cast<Real*>(sums_for(array, model, model.samples * channels * model.pixels()));
}

void bind_affinity(py::module_& module) {
  module.def("affinity_dots", [](const Place& place, py::handle features_, py::handle dots_,
                                 int32_t radius) {
    const Array features(device_of(place), features_, "features"),
        dots(device_of(place), dots_, "dots", true);
    with_affinities(dots, radius, [&]<class Real>(Affinities<Real> own, const Tensor& planes) {
      const Tensor map = map_like(features, planes, features.tensor().channels);
      run(place, NeighbourDots{map, map, planes, {radius, 1, true}}, InverseNorms<Real>{{own}});
    });
  });
  module.def(
      "graph_cosines", [](const Place& place, py::handle dots_, py::handle graph_, int32_t radius) {
        const Array dots(device_of(place), dots_, "dots"),
            graph(device_of(place), graph_, "graph", true);
        with_affinities(dots, radius, [&]<class Real>(Affinities<Real> own, const Tensor& planes) {
          run(place, GraphCosines<Real>{{own}, map_like(graph, planes, 2 * own.centre() + 1)});
        });
      });
  module.def("graph_weights", [](const Place& place, py::handle dots_, py::handle gradient_,
                                 py::handle weights_, int32_t radius) {
    const Array dots(device_of(place), dots_, "dots"),
        gradient(device_of(place), gradient_, "gradient"),
        weights(device_of(place), weights_, "weights", true);
    with_affinities(dots, radius, [&]<class Real>(Affinities<Real> own, const Tensor& planes) {
      const int64_t edges = 2 * own.centre() + 1;
      run(place,
          GraphWeights<Real>{
              {own}, map_like(gradient, planes, edges), planes_like<Real>(weights, planes, edges)});
    });
  });
  module.def("loss_terms", [](const Place& place, py::handle dots_, py::handle other_,
                              py::handle terms_, int32_t radius) {
    const Array dots(device_of(place), dots_, "dots"), other(device_of(place), other_, "other"),
        terms(device_of(place), terms_, "terms", true);
    with_affinities(dots, radius, [&]<class Real>(Affinities<Real> own, const Tensor& planes) {
      run(place, LossTerms<Real>{{own},
                                 planes_like<Real>(other, planes, planes.channels),
                                 planes_like<Real>(terms, planes, 1)});
    });
  });
  module.def("loss_weights", [](const Place& place, py::handle dots_, py::handle other_,
                                py::handle gradient_, py::handle weights_, int32_t radius) {
    const Array dots(device_of(place), dots_, "dots"), other(device_of(place), other_, "other");
    const Array gradient(device_of(place), gradient_, "gradient"),
        weights(device_of(place), weights_, "weights", true);
    with_affinities(dots, radius, [&]<class Real>(Affinities<Real> own, const Tensor& planes) {
      run(place, LossWeights<Real>{{own},
                                   planes_like<Real>(other, planes, planes.channels),
                                   reinterpret_cast<Real*>(sums_for(gradient, planes, 1)),
                                   planes_like<Real>(weights, planes, 2 * own.centre() + 1)});
    });
  });
}

// Binds name(place, features, per_channel, per_pixel, *more). `written` counts from features.
template <class Job, class... More>
void bind_product(py::module_& module, const char* name, int written) {
  module.def(name, [written](const Place& place, py::handle features_, py::handle per_channel_,
                             py::handle per_pixel_, More... more) {
    const Array features(device_of(place), features_, "features", written == 0);
    const Array per_channel(device_of(place), per_channel_, "per_channel", written == 1),
        per_pixel(device_of(place), per_pixel_, "per_pixel", written == 2);
    Tensor map = features.tensor();
    // Steps along an axis of one element mean nothing.
    if (map.width == 1) map.column_step = map.height == 1 ? map.channels : map.row_step;
    if (map.channels == 1) map.channel_step = 1;
    features.require(
        map.samples == 0 || (map.channels > 0 && map.pixels() > 0 && map.has_even_pixels() &&
                             (map.column_step == 1 || map.channel_step == 1)),
        "be contiguous or channels-last");
    run(place, Job{{map, sums_for(per_channel, map, map.samples * map.channels),
                    sums_for(per_pixel, map, map.samples * map.pixels())},
                   more...});
  });
}

PatchJob patch_job(const Array& image, const Array& centres, const Array& patches,
                   int32_t sampling) {
  const PatchJob job{image.tensor(), centres.tensor(), patches.tensor(),
                     static_cast<Sampling>(sampling)};
  image.require(image.ndim == 3 && image.elements() > 0, "be (C, H, W)");
  centres.require(centres.ndim == 2 && job.centres.width == 2, "be (N, 2)");
  patches.require(
      job.patches.samples == job.centres.height && job.patches.channels == job.image.channels &&
          job.patches.height == job.patches.width && job.patches.width >= 1 &&
          job.patches.width <= kMaxPatchSize && is_double(job.patches) == is_double(job.image),
      "match the image and the centres");
  return job;
}

void bind_patches(py::module_& module) {
  module.def("extract_patches", [](const Place& place, py::handle image_, py::handle centres_,
                                   py::handle patches_, int32_t sampling) {
    const Array image(device_of(place), image_, "image"),
        centres(device_of(place), centres_, "centers"),
        patches(device_of(place), patches_, "patches", true);
    patches.require(patches.output().type == image.type, "be of the image's type");
    run(place, ExtractPatches{patch_job(image, centres, patches, sampling)});
  });
  module.def("patch_image_gradient", [](const Place& place, py::handle out_, py::handle centres_,
                                        py::handle gradient_, int32_t sampling) {
    const Array out(device_of(place), out_, "out", true),
        centres(device_of(place), centres_, "centers"),
        gradient(device_of(place), gradient_, "gradient");
    sums_for(out, gradient.tensor(), out.elements());
    run(place, PatchImageGradient{patch_job(out, centres, gradient, sampling)});
  });
  module.def("patch_centre_gradient", [](const Place& place, py::handle image_, py::handle centres_,
                                         py::handle gradient_, py::handle out_) {
    const Array image(device_of(place), image_, "image"),
        centres(device_of(place), centres_, "centers");
    const Array gradient(device_of(place), gradient_, "gradient"),
        out(device_of(place), out_, "out", true);
    const PatchJob job =
        patch_job(image, centres, gradient, static_cast<int32_t>(Sampling::kBilinear));
    gradient.require(gradient.type == image.type, "be of the image's type");
    run(place, PatchCentreGradient{job, map_like(out, job.centres, 1)});
  });
}

DivergenceJob divergence_job(const Array& a, const Array& b, const Array& per_pixel,
                             double temperature) {
  const Tensor logits = a.tensor();
  return {logits,
          map_like(b, logits, logits.channels),
          map_like(per_pixel, logits, 1),
          {},
          1 / temperature,
          DivergenceJob::kValue};
}

void bind_divergence(py::module_& module) {
  module.def("divergence", [](const Place& place, py::handle a_, py::handle b_, py::handle out_,
                              double temperature) {
    const Array a(device_of(place), a_, "a"), b(device_of(place), b_, "b"),
        out(device_of(place), out_, "out", true);
    run(place, divergence_job(a, b, out, temperature));
  });
  module.def("divergence_gradient", [](const Place& place, py::handle a_, py::handle b_,
                                       py::handle gradient_, py::handle out_, double temperature,
                                       bool of_a) {
    const Array a(device_of(place), a_, "a"), b(device_of(place), b_, "b"),
        gradient(device_of(place), gradient_, "gradient"), out(device_of(place), out_, "out", true);
    DivergenceJob job = divergence_job(a, b, gradient, temperature);
    job.out = map_like(out, job.a, job.a.channels);
    job.result = of_a ? DivergenceJob::kGradientOfA : DivergenceJob::kGradientOfB;
    run(place, job);
  });
}

// Binds name(place, x, y, t, p, offsets, values, grid, split).
template <class Job>
void bind_event_values(py::module_& module, const char* name) {
  module.def(name, [](const Place& place, py::handle x, py::handle y, py::handle t, py::handle p,
                      py::handle offsets, py::handle values_, py::handle grid_, bool split) {
    constexpr bool kScatters = std::is_same_v<Job, ScatterValues>;
    const SampleArrays events(device_of(place), x, y, t, p, offsets);
    const Array values(device_of(place), values_, "values", !kScatters),
        grid(device_of(place), grid_, "grid", kScatters);
    const Job job{{events.samples, values.tensor(), grid.tensor(), split ? 2 : 1}};
    checked_sensor(job.grid.height, job.grid.width);
    sums_for(grid, job.values,
             events.samples.count * job.planes * job.values.width * job.grid.pixels());
    values.require(values.ndim == 2 && values.type == grid.type &&
                       job.grid.samples == events.samples.count &&
                       job.values.height == events.columns.length(),
                   "match the events and the grid");
    run(place, job);
  });
}

}  // namespace

void bind_learning(py::module_& module) {
  module.attr("MAX_RADIUS") = kMaxRadius;
  module.attr("MAX_PATCH_SIZE") = kMaxPatchSize;
  bind_neighbourhood(module);
  bind_affinity(module);
  bind_product<OuterProduct>(module, "outer_product", 0);
  bind_product<SumOverPixels>(module, "sum_over_pixels", 1);
  bind_product<SumOverChannels, bool>(module, "sum_over_channels", 2);
  bind_patches(module);
  bind_divergence(module);
  bind_event_values<ScatterValues>(module, "scatter_values");
  bind_event_values<GatherValues>(module, "gather_values");
}

}  // namespace ev::bindings
