// Cosines between neighbouring pixels, from their dot products; and the weights that turn the
// gradient into one NeighbourSum. Each job here is called once per pixel of `own`.
#pragma once

#include <cmath>

#include "arithmetic/neighbourhood.h"

namespace ev {

constexpr double kLeastNorm = 1e-8;

// Contiguous planes of Real: a half Neighbourhood's dot products, then 1 / max(norm, kLeastNorm).
// An edge is stored once, at the earlier of its two pixels.
template <class Real>
struct Affinities {
  Real* planes;
  int64_t samples, height, width;
  int32_t radius;
  bool interior = false;  // whether the pixels to come have every neighbour inside

  EV_HD Affinities with_planes(Real* other) const {
    return {other, samples, height, width, radius, interior};
  }

  EV_HD int32_t centre() const { return 2 * radius * (radius + 1); }
  EV_HD int64_t pixels() const { return height * width; }
  EV_HD Real* at(int64_t n, int64_t y, int64_t x) const {
    return planes + n * (centre() + 2) * pixels() + y * width + x;
  }
  EV_HD Real& inverse_norm(Real* pixel) const { return pixel[(centre() + 1) * pixels()]; }

  // Whether `for_interior` serves this pixel.
  EV_HD bool is_interior(int64_t y, int64_t x) const {
    return radius == 1 && y > 0 && y < height - 1 && x > 0 && x < width - 1;
  }

  struct Edge {
    int32_t number;  // in the whole neighbourhood
    int32_t dy, dx;
  };

  EV_HD Real cosine(Real* pixel, Edge edge) const {
    Real* const other = pixel + edge.dy * width + edge.dx;
    const int32_t after = edge.number - centre();
    const Real dot = after >= 0 ? pixel[after * pixels()] : other[-after * pixels()];
    return dot * inverse_norm(pixel) * inverse_norm(other);
  }

  // Calls visit(edge, is inside) for each offset from row `first_dy` on.
  template <class Visit>
  EV_HD void for_each_edge(int64_t y, int64_t x, int32_t first_dy, Visit visit) const {
    int32_t number = (first_dy + radius) * (2 * radius + 1);
    EV_UNROLL(3)
    for (int32_t dy = first_dy; dy <= radius; ++dy) {
      EV_UNROLL(3)
      for (int32_t dx = -radius; dx <= radius; ++dx, ++number) {
        visit(Edge{number, dy, dx},
              interior || (y + dy >= 0 && y + dy < height && x + dx >= 0 && x + dx < width));
      }
    }
  }

  // With u the unit vectors and e = pull(edge, cosine) the gradient on an edge from both its ends,
  // a pixel's gradient is (g - (g . u) u) / norm for g = sum of e * u[neighbour]. Below kLeastNorm
  // it is 0, where the formula would give g / kLeastNorm.
  template <class Pull>
  EV_HD void write_weights(int64_t n, int64_t y, int64_t x, Real* weights, Pull pull) const {
    Real* const pixel = at(n, y, x);
    Real* const out = weights + n * (2 * centre() + 1) * pixels() + y * width + x;
    const Real scale = *pixel < Real(kLeastNorm * kLeastNorm) ? 0 : inverse_norm(pixel);
    Real along = 0;
    for_each_edge(y, x, -radius, [&](Edge edge, bool inside) {
      Real weight = 0;
      if (inside && edge.number != centre()) {
        const Real own = cosine(pixel, edge), gradient = pull(edge, own);
        along += gradient * own;
        weight = gradient * scale * inverse_norm(pixel + edge.dy * width + edge.dx);
      }
      out[edge.number * pixels()] = weight;
    });
    out[centre() * pixels()] = -along * scale * scale;
  }
};

template <class Real>
struct AffinityJob {
  Affinities<Real> own;
};

template <class Job>
concept PerPixelJob = requires(Job job) { job.own; };

// The job for the inner pixels of a 3 x 3 neighbourhood, where its loops unroll with no branch.
template <class Job>
EV_HD Job for_interior(Job job) {
  job.own.radius = 1;
  job.own.interior = true;
  return job;
}

template <class Real>
struct InverseNorms : AffinityJob<Real> {
  EV_HD void operator()(int64_t n, int64_t y, int64_t x) const {
    Real* const pixel = this->own.at(n, y, x);
    const Real norm = std::sqrt(*pixel);
    this->own.inverse_norm(pixel) = 1 / (norm < Real(kLeastNorm) ? Real(kLeastNorm) : norm);
  }
};

template <class Real>
struct GraphCosines : AffinityJob<Real> {
  Tensor graph;

  EV_HD void operator()(int64_t n, int64_t y, int64_t x) const {
    const Affinities<Real>& own = this->own;
    own.for_each_edge(y, x, -own.radius, [&](auto edge, bool inside) {
      graph.set<Real>(n, edge.number, y, x, inside ? own.cosine(own.at(n, y, x), edge) : 0);
    });
  }
};

template <class Real>
struct GraphWeights : AffinityJob<Real> {
  Tensor gradient;
  Real* weights;

  EV_HD void operator()(int64_t n, int64_t y, int64_t x) const {
    this->own.write_weights(n, y, x, weights, [&](auto edge, Real) {
      const int32_t back = 2 * this->own.centre() - edge.number;
      return gradient.get<Real>(n, edge.number, y, x) +
             gradient.get<Real>(n, back, y + edge.dy, x + edge.dx);
    });
  }
};

// The loss divides by every edge, those outside the map included.
template <class Real>
EV_HD Real loss_scale(const Affinities<Real>& own) {
  return 1 / (static_cast<Real>(own.samples * own.pixels()) * (2 * own.centre() + 1));
}

// Each pixel's share of the loss. The centre is left out, since a zero vector on one side alone
// would add 1.
template <class Real>
struct LossTerms : AffinityJob<Real> {
  Real* other_planes;
  Real* terms;

  EV_HD void operator()(int64_t n, int64_t y, int64_t x) const {
    const Affinities<Real> own = this->own, other = own.with_planes(other_planes);
    Real sum = 0;
    own.for_each_edge(y, x, 0, [&](auto edge, bool inside) {
      if (!inside || edge.number <= own.centre()) return;
      const Real difference =
          own.cosine(own.at(n, y, x), edge) - other.cosine(other.at(n, y, x), edge);
      sum += difference * difference;
    });
    terms[n * own.pixels() + y * own.width + x] = 2 * loss_scale(own) * sum;
  }
};

template <class Real>
struct LossWeights : AffinityJob<Real> {
  Real* other_planes;
  const Real* gradient;  // of the loss
  Real* weights;

  EV_HD void operator()(int64_t n, int64_t y, int64_t x) const {
    const Real scale = 4 * loss_scale(this->own) * *gradient;
    const Affinities<Real> other = this->own.with_planes(other_planes);
    Real* const theirs = other.at(n, y, x);
    this->own.write_weights(n, y, x, weights, [&](auto edge, Real cosine) {
      return scale * (cosine - other.cosine(theirs, edge));
    });
  }
};

}  // namespace ev
