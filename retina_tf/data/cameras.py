"""How cameras turn a scene into a smaller, noisier picture."""

from dataclasses import dataclass

from retina_tf.data.steps import (
    Blur,
    Chain,
    Demosaic,
    Downscale,
    Jpeg,
    LumaChroma,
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
# The kinds of noise that cameras leave.
TEXTURE = one_of(
    (0.08, Chain()),
    (0.14, chain(Demosaic(), sometimes(0.5, Sharpen((0.2, 1))))),
    (
        0.78,
        chain(
            LumaChroma(Blur((0.2, 1.1)), Blur((0.2, 2.2)), colour=(0.3, 1.8)),
            sometimes(0.33, Sharpen((0.3, 1.5))),
        ),
    ),
)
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

    def fine(self, scale: int) -> Step:
        """As most cameras sample: more finely than the eye's optics resolve."""
        stored = one_of((0.3, Chain()), (0.35, _jpeg((45, 88))), (0.35, _jpeg((88, 98))))
        sensor = chain(usual_noise((0.6, 5)), stored)
        return self._mostly_own(scale, chain(Downscale(scale, area), sensor))

    def coarse(self, scale: int) -> Step:
        """With detail down to the pixel: a small sensor, or a picture that was reduced."""
        sensor = one_of(
            (0.35, usual_noise((0.2, 1.3))),
            (0.43, _white((2, 4.5))),
            (0.22, chain(Noise((0.8, 2.5)), Jpeg((68, 88)))),
        )
        soft = chain(Blur((0.15 * scale, 0.5 * scale)), Downscale(scale, area))
        low_light = chain(soft, _white((4, 7.5)))  # the pupil is wide and the exposure long
        any_camera = one_of((0.72, chain(_optics(scale), sensor)), (0.28, low_light))
        # Keeping this source's smallest marks in a real camera's grain would keep the grain too.
        return any_camera if self.measured else self._mostly_own(scale, any_camera)

    def _mostly_own(self, scale: int, any_camera: Step) -> Step:
        if self == ANY_CAMERA:
            return any_camera
        stated = self.noise and one_of(
            (0.7, _white(self.noise)), (0.3, Noise(self.noise, texture=TEXTURE))
        )
        noise = self.measured or stated or usual_noise((0.5, 3))
        own = chain(_optics(scale), noise, _jpeg(self.jpeg) if self.jpeg else Chain())
        return one_of((OWN_SHARE, own), (1 - OWN_SHARE, any_camera))


ANY_CAMERA = Camera()


def usual_noise(sigma: Range) -> Step:
    return Noise(sigma, texture=TEXTURE, power=(-0.3, 0.5), logarithmic=True)


def _optics(scale: int) -> Step:
    kernels = (0.55, antialiased_cubic), (0.15, plain_cubic), (0.3, area)
    return one_of(*((share, Downscale(scale, kernel)) for share, kernel in kernels))


def _white(sigma: Range) -> Step:
    return one_of((1, Noise(sigma)), (1, Noise(sigma, shot=True)))


def _jpeg(quality: Range) -> Step:
    return one_of((2, Jpeg(quality)), (1, Jpeg(quality, full_chroma=True)))


def _span(bounds: Range) -> str:
    return " to ".join(f"{bound:g}" for bound in sorted(set(bounds)))
