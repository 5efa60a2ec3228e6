import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st

from gazerig import Camera
from gazerig.normalize import xgaze
from gazerig.normalize.warp import _through_gentle_lens, rotation_towards

MATRIX = np.array([[900.0, 0, 640], [0, 900, 360], [0, 0, 1]])
PIXELS = np.stack([*np.mgrid[0:224:8, 0:224:8], np.ones((28, 28))], axis=-1)


@example(-0.05, 0, 700)
@given(st.floats(-0.4, 0.2), st.floats(-0.5, 0.5), st.floats(300, 1500))
def test_a_homography_stands_for_the_lens_only_within_a_third_of_a_pixel(k1, slope, z_mm):
    camera = Camera(MATRIX, (1280, 720), np.array([k1, 0.03, 0, 0, 0]))
    centre_mm = z_mm * np.array([slope, slope / 3, 1])
    turn = rotation_towards(centre_mm, np.array([1.0, 0.1, 0]))
    patch_from_cam = xgaze.patch_from_normalized(np.linalg.norm(centre_mm)) @ turn
    homography = _through_gentle_lens(camera, patch_from_cam, (224, 224))
    if homography is None:
        assert (k1, slope, z_mm) != (-0.05, 0, 700)
        return
    exact = camera.project(PIXELS @ np.linalg.inv(patch_from_cam).T)
    back = np.dstack([exact, PIXELS[..., 2]]) @ np.linalg.inv(homography).T
    assert np.abs(back / back[..., 2:] - PIXELS).max() < 1 / 3
