"""The bilinear-biquadratic chain. The dashed lines are its two integrable transitions."""

from common import textbook

textbook(__file__, "bilinear-biquadratic", "published")
