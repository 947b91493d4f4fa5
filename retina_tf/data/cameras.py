"""How cameras turn a scene into a smaller, noisier picture."""

from dataclasses import dataclass

from retina_tf.data.steps import (
    Blur,
    Chain,
    Demosaic,
    Downscale,
    Jpeg,
    Noise,
    Range,
    Sharpen,
    Step,
    antialiased_cubic,
    area,
    chain,
    one_of,
    plain_cubic,
    sometimes,
)

SOFTENED = sometimes(0.6, Blur((0.3, 0.8)))
DEVELOPED = chain(Demosaic(), sometimes(0.5, Sharpen((0.2, 1))))
# A real reference has grain, which must not be taken for an error.
GRAIN = Noise((0.3, 1.9), shared=(0, 1), texture=one_of((0.75, SOFTENED), (0.25, DEVELOPED)))
# Nor must its own compression, which turns stronger noise into blotches.
COMPRESSED = chain(sometimes(0.5, Noise((1, 3.5), texture=Blur((0.3, 1.5)))), Jpeg((60, 93)))
OWN_SHARE = 0.85  # of the pictures, for one camera; the rest keep the network fit for any


@dataclass(frozen=True)
class Camera:
    """What is known of one camera. With nothing known, it stands for all."""

    noise: Range | None = None  # in grey levels, of any usual kind
    jpeg: Range | None = None  # quality
    measured: Noise | None = None  # takes the place of `noise`

    def __str__(self) -> str:
        noise = f"noise of {_span(self.noise)} levels" if self.noise else "faint noise"
        if self.measured:
            noise = "noise of {:.1f}, {:.1f} and {:.1f} levels".format(*self.measured.channels)
            noise += " in R, G and B" + (" at level 100" if self.measured.shot else "")
        jpeg = f"JPEG quality {_span(self.jpeg)}" if self.jpeg else "no JPEG"
        return f"{noise}; {jpeg}"

    def capture(self, scale: int) -> Step:
        soft = chain(Blur((0.15 * scale, 0.5 * scale)), Downscale(scale, area))
        aliased = 0.22 if scale == 2 else 0.42  # beyond ×2, taking it for clean costs far more
        optics = one_of(
            (0.76 - aliased, Downscale(scale, antialiased_cubic)),
            (aliased, Downscale(scale, plain_cubic)),
            (0.16, Downscale(scale, area)),
            (0.08, soft),
        )
        faint_noise = sometimes(0.7, Noise((0.5, 3)))
        # Fainter correlated noise is so like a retina's own colour texture that both would go.
        correlated = one_of(
            (0.4, _correlated((2.5, 6))),
            (0.6, chain(_white((3, 7)), DEVELOPED, sometimes(0.3, Jpeg((80, 97))))),
        )
        sensor = one_of(
            (0.38, Chain()),
            (0.18, _white((1.2, 6.5))),
            (0.25, chain(faint_noise, Jpeg((65, 92)))),
            (0.06, correlated),
        )
        low_light = chain(soft, _white((2.5, 8)))  # the pupil is wide and the exposure long
        any_camera = one_of((0.87, chain(optics, sensor)), (0.13, low_light))
        if self == ANY_CAMERA:
            return any_camera
        stated = self.noise and one_of((0.85, _white(self.noise)), (0.15, _correlated(self.noise)))
        noise = self.measured or stated or faint_noise
        own = chain(optics, noise, Jpeg(self.jpeg) if self.jpeg else Chain())
        return one_of((OWN_SHARE, own), (1 - OWN_SHARE, any_camera))


ANY_CAMERA = Camera()


def _white(sigma: Range) -> Step:
    return one_of((1, Noise(sigma)), (1, Noise(sigma, shot=True)))


def _correlated(sigma: Range) -> Step:
    return Noise(sigma, shot=True, shared=(0, 0.4), texture=Blur((0.4, 1.1)))


def _span(bounds: Range) -> str:
    return " to ".join(f"{bound:g}" for bound in sorted(set(bounds)))
