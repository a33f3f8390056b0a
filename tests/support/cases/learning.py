from support.models import random_classifier, random_denoiser, tiny_nuclei_model

from . import Case

_PLANE = {"shape": (330, 350), "tiny_shape": (5, 9)}

CASES = [
    Case("segment_nuclei", "2d", {"model": tiny_nuclei_model()}, **_PLANE),
    Case("denoise", "2d", {"model": random_denoiser()}, **_PLANE),
    Case("classify", "3d", {"model": random_classifier("ZYX")}, tiny_shape=(3, 5, 19)),
    Case("classify", "shares", {"model": random_classifier(), "probabilities": True}, **_PLANE),
]
