// KL[softmax(a) || softmax(b)] over the channels of each pixel, from logits.
#pragma once

#include "arithmetic/elementary.h"
#include "common/tensor.h"

namespace ev {

// One class at one pixel, with each side's largest logit already subtracted.
template <class Real>
struct ClassTerms {
  Real a, b;        // unnormalised probabilities
  Real difference;  // of the logits

  EV_HD static ClassTerms of(Real a_logit, Real b_logit) {
    const Real a = exp_nonpositive(a_logit);
    // An impossible class adds nothing, whatever the other side says of it.
    return {a, exp_nonpositive(b_logit), a == 0 ? 0 : a_logit - b_logit};
  }
};

// Sums over the classes of one pixel.
template <class Real>
struct Divergence {
  Real a, b, weighted;

  EV_HD Divergence plus(ClassTerms<Real> terms) const {
    return {a + terms.a, b + terms.b, weighted + terms.a * terms.difference};
  }

  EV_HD Real value() const { return weighted / a + log_positive(b / a); }
};

// The derivatives by each class's logits, with the divisions done once for the pixel.
template <class Real>
struct Slopes {
  Real inverse_a, inverse_b, mean_difference;

  EV_HD static Slopes of(Divergence<Real> sums) {
    return {1 / sums.a, 1 / sums.b, sums.weighted / sums.a};
  }

  EV_HD Real in_a(ClassTerms<Real> terms) const {
    return terms.a * inverse_a * (terms.difference - mean_difference);
  }
  EV_HD Real in_b(ClassTerms<Real> terms) const {
    return terms.b * inverse_b - terms.a * inverse_a;
  }
};

// A pixel that is masked out has no gradient, even if its logits are not finite.
template <class Real>
EV_HD Real chain(Real gradient, Real slope) {
  return gradient == 0 ? 0 : gradient * slope;
}

struct DivergenceJob {
  enum Result : int32_t { kValue, kGradientOfA, kGradientOfB };

  Tensor a, b;
  Tensor per_pixel;  // (N, 1, H, W): the value to write, or its gradient to read
  Tensor out;        // the gradient to write
  double inverse_temperature;
  Result result;
};

}  // namespace ev
