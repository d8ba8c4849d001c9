"""Write the manual's other tables into this folder. README.md here describes them."""

from pathlib import Path

import numpy as np
import pandas as pd

FOLDER = Path(__file__).parent


def genes():
    """100 tissues by 2,000 genes, of which three are raised in tumours."""
    is_tumour = np.arange(100) % 2 == 1
    levels = np.random.default_rng(0).standard_normal((100, 2000))
    levels[np.ix_(is_tumour, [10, 500, 1500])] += 1.5
    table = pd.DataFrame(levels.round(3)).add_prefix("gene")
    return table.assign(tissue=np.where(is_tumour, "tumour", "normal"))


def spectra():
    """200 oils by 141 bands. Blends have a faint, steady peak and a strong, variable one."""
    generator = np.random.default_rng(0)
    wavelengths = np.arange(1100, 2501, 10)
    is_blend = np.arange(200) % 2 == 1

    def peak(centre, width, height, sd):
        heights = height + sd * generator.standard_normal(200)
        return np.outer(heights, np.exp(-(((wavelengths - centre) / width) ** 2) / 2))

    shared = peak(1210, 50, 0.3, 0.02) + peak(1450, 70, 0.6, 0.02) + peak(1760, 80, 0.8, 0.02)
    faint = peak(2050, 8, 0.002 * is_blend, 0.0004)
    strong = peak(2300, 40, 0.4 + 0.06 * is_blend, 0.02)
    absorbances = shared + faint + strong + generator.normal(0, 0.0001, shared.shape)
    table = pd.DataFrame(absorbances.round(6), columns=wavelengths).add_prefix("nm")
    return table.assign(oil=np.where(is_blend, "blend", "pure"))


if __name__ == "__main__":
    cancer = pd.read_csv(FOLDER / "breast_cancer.csv")
    is_later = cancer.index % 3 == 2
    cancer[~is_later].to_csv(FOLDER / "first_cohort.csv", index=False)
    cancer[is_later].to_csv(FOLDER / "second_cohort.csv", index=False)
    genes().to_csv(FOLDER / "genes.csv", index=False)
    spectra().to_csv(FOLDER / "spectra.csv", index=False)
