"""The image CNN against timm's, whose weights it downloads."""

import timm
import torch

from pss_inference.models.default.preparation import HEIGHT, WIDTH
from training.recipes.default.scratch import imagenet_backbone


def test_the_backbone_computes_what_timm_does():
    ink = torch.rand(1, HEIGHT, WIDTH, generator=torch.Generator().manual_seed(0)) * 255
    theirs = timm.create_model("convnext_atto.d2_in1k", pretrained=True).eval()
    mean, spread = (torch.tensor(theirs.pretrained_cfg[k])[:, None, None] for k in ("mean", "std"))
    with torch.no_grad():
        maps = theirs.forward_features((1 - ink[None] / 255 - mean) / spread)
        expected = torch.nn.functional.adaptive_avg_pool2d(maps, (3, 1))[..., 0].mT
        ours = imagenet_backbone()(ink)[..., -320:]
    assert (ours - expected).norm() < 0.01 * expected.norm()
