import numpy as np
import pytest
from PIL import Image

from retina_tf import InputError
from retina_tf.datasets import Photograph, field_of_view, find_photographs, survey

IDRID = "2. All Segmentation Groundtruths/a. Training Set"


@pytest.fixture
def write(tmp_path, crop):
    def save(*names, image=crop):
        for name in names:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(image).save(tmp_path / name)
        return [tmp_path / name for name in names]

    return save


@pytest.fixture
def vessels(crop):
    return np.uint8(255) * (crop[..., 1] < np.percentile(crop[..., 1], 15))


@pytest.mark.parametrize(
    ("photographs", "masks", "others"),
    [
        (
            ["training/images/21_training.tif", "test/images/01_test.tif"],
            ["training/1st_manual/21_manual1.gif", "test/1st_manual/01_manual1.gif"],
            ["training/mask/21_training_mask.gif", "test/2nd_manual/01_manual2.gif"],
        ),
        (["images/02_dr.JPG"], ["manual1/02_dr.tif"], ["mask/02_dr_mask.tif"]),
        (
            ["train/Original/1_A.png", "test/Original/1_A.png"],
            ["train/Ground truth/1_A.png", "test/Ground truth/1_A.png"],
            [],
        ),
        (["Image_01L.jpg"], ["Image_01L_1stHO.png"], ["Image_01L_2ndHO.png"]),
    ],
    ids=["DRIVE", "HRF", "FIVES", "CHASE_DB1"],
)
def test_sets_work_as_published(photographs, masks, others, tmp_path, write, vessels):
    photographs, masks = write(*photographs), write(*masks, *others, image=vessels)
    expected = set(map(Photograph, photographs, masks))
    assert set(find_photographs(tmp_path)) == set(find_photographs(tmp_path, tmp_path)) == expected
    one = find_photographs(photographs[0].parent, masks[0].parent)
    assert one == [Photograph(photographs[0], masks[0])]


def test_other_markings_are_left_and_counted(tmp_path, write, crop, vessels):
    photographs = write("1. Original Images/a. Training Set/IDRiD_01.jpg", "hei/(0001).jpg")
    red = np.dstack([vessels, 0 * vessels, 0 * vessels])
    write(f"{IDRID}/2. Haemorrhages/IDRiD_01_HE.tif", "loose/IDRiD_02_OD.tif", image=red)
    write("hei/(0001)_vess.png", image=crop[..., 1])
    write("loose/compressed.jpg", image=vessels)
    (tmp_path / "notes.txt").write_text("mine")
    found = survey(tmp_path)
    assert found.photographs == list(map(Photograph, photographs))
    assert str(found).endswith(
        "took 2 photographs; left 1 as not images, 2 as other markings, 2 as two-valued"
    )


def test_a_word_in_a_path_hides_no_photograph(tmp_path, write, crop):
    names = "images/a.png", "manual/a.png", "mask/b_mask.png", "microaneurysms/c_MA.png"
    labelled = crop[..., 1].astype(np.uint16) * 4
    labelled[:8, :20] = 65535
    paths = write(*names) + write("z/labels/dim.png", image=labelled)
    assert find_photographs(tmp_path) == list(map(Photograph, paths))


def test_a_mask_is_never_given_to_another_folders_photograph(tmp_path, write, vessels):
    first, second = write("set/a/images/1.png", "set/b/images/1.png")
    own, given = write("set/a/manual1/1.tif", "drawn/b/images/1.png", image=vessels)
    assert find_photographs(tmp_path / "set") == [Photograph(first, own), Photograph(second)]
    found = find_photographs(tmp_path / "set", tmp_path / "drawn")
    assert found == [Photograph(first), Photograph(second, given)]


def test_each_subfolder_of_several_photographs_is_an_eye(tmp_path, write):
    paths = write("a/1.png", "a/2.png", "b/1.png", "1.png", "2.png")
    assert survey(tmp_path).eyes() == [list(map(Photograph, paths[:2]))]


def test_a_mask_of_another_size_is_named(write, vessels):
    with pytest.raises(InputError, match=r"m\.png: the mask is not the size"):
        Photograph(*write("a.png"), *write("m.png", image=vessels[1:])).read()


def test_a_dark_spot_is_still_in_the_field(retina):
    spotted = retina.copy()
    spotted[340:370, 340:370] = 0
    field = field_of_view(spotted)
    assert field[355, 355] and not field[5, 5]
    assert field.mean() == pytest.approx(np.pi / 4, abs=0.03)
