"""The accuracy of anomalib's PatchCore at its defaults. Run in the peers' own environment.

usage: python peer_patchcore.py DATA BACKBONE
"""

import json
import sys
from pathlib import Path

import torch
from anomalib.models import Patchcore
from anomalib.models.components.sampling import KCenterGreedy
from PIL import Image
from sampling import sample
from sklearn.metrics import roc_auc_score
from torchvision.transforms.v2.functional import pil_to_tensor


def greedy_by_products(self: KCenterGreedy) -> list[int]:
    """anomalib's own greedy coreset, with each step's distances from one matrix product."""
    self.model.fit(self.embedding)
    points = self.model.transform(self.embedding)
    norms, nearest = (points**2).sum(1), torch.full((len(points),), torch.inf)
    chosen = [int(torch.randint(len(points), (1,)))]
    while len(chosen) <= self.coreset_size:
        last = chosen[-1]
        nearest = torch.minimum(nearest, norms + norms[last] - 2 * (points @ points[last]))
        chosen.append(int(nearest.argmax()))
    return chosen[1:]


@torch.no_grad()
def main(data: Path, backbone: str) -> dict[str, float]:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    KCenterGreedy.select_coreset_idxs = greedy_by_products
    peer = Patchcore(backbone=backbone)
    model, prepare = peer.model, peer.pre_processor.transform

    def read(path: Path) -> torch.Tensor:
        return prepare(pil_to_tensor(Image.open(path).convert("RGB")) / 255)[None]

    model.train()
    for path in sample(data / "train" / "good", 100):
        model(read(path))
    model.subsample_embedding(peer.coreset_sampling_ratio)
    model.eval()

    paths = sorted((data / "val").glob("*/*"))
    scores = [float(model(read(path)).pred_score) for path in paths]
    return {"auroc": roc_auc_score([path.parent.name != "good" for path in paths], scores)}


if __name__ == "__main__":
    print(json.dumps(main(Path(sys.argv[1]), sys.argv[2])))
