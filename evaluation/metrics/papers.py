"""The papers that the built-in metrics come from, as BibTeX."""


def _entry(key: str, title: str, author: str, where: str, year: int) -> str:
    kind, place = ("inproceedings", "booktitle") if where in _MEETINGS else ("article", "journal")
    fields = f"  title = {{{title}}},\n  author = {{{author}}},\n  {place} = {{{where}}},"
    return f"@{kind}{{{key},\n{fields} year = {{{year}}},\n}}"


_MEETINGS = ("ACL", "CVPR", "ECCV", "EMNLP", "ICLR", "ICML", "NeurIPS")

ECHO = _entry(
    "ge2025echo",
    "Constantly Improving Image Models Need Constantly Improving Benchmarks",
    "Ge, Jiaxin and Luo, Grace and Lee, Heekyung and others",
    "arXiv:2510.15021",
    2025,
)
EVALMUSE = _entry(
    "han2024evalmuse",
    "{EvalMuse-40K}: A Reliable and Fine-Grained Benchmark with Comprehensive Human Annotations "
    "for Text-to-Image Generation Model Evaluation",
    "Han, Shuhao and Fan, Haotian and Fu, Jiachen and others",
    "arXiv:2412.18150",
    2024,
)
KRIS = _entry(
    "wu2025kris",
    "{KRIS-Bench}: Benchmarking Next-Level Intelligent Image Editing Models",
    "Wu, Yongliang and Li, Zonghui and Hu, Xinting and others",
    "arXiv:2505.16707",
    2025,
)
CLIP = _entry(
    "radford2021clip",
    "Learning Transferable Visual Models From Natural Language Supervision",
    "Radford, Alec and Kim, Jong Wook and Hallacy, Chris and others",
    "ICML",
    2021,
)
CLIP_SCORE = _entry(
    "hessel2021clipscore",
    "{CLIPScore}: A Reference-free Evaluation Metric for Image Captioning",
    "Hessel, Jack and Holtzman, Ari and Forbes, Maxwell and Le Bras, Ronan and Choi, Yejin",
    "EMNLP",
    2021,
)
CMMD = _entry(
    "jayasumana2024cmmd",
    "Rethinking {FID}: Towards a Better Evaluation Metric for Image Generation",
    "Jayasumana, Sadeep and Ramalingam, Srikumar and Veit, Andreas and others",
    "CVPR",
    2024,
)
DINO = _entry(
    "oquab2024dinov2",
    "{DINOv2}: Learning Robust Visual Features without Supervision",
    r"Oquab, Maxime and Darcet, Timoth{\'e}e and Moutakanni, Th{\'e}o and others",
    "Transactions on Machine Learning Research",
    2024,
)
FRECHET_DINO = _entry(
    "stein2023exposing",
    "Exposing Flaws of Generative Model Evaluation Metrics and Their Unfair Treatment of Diffusion "
    "Models",
    "Stein, George and Cresswell, Jesse C. and Hosseinzadeh, Rasa and others",
    "NeurIPS",
    2023,
)
KID = _entry(
    "binkowski2018kid",
    "Demystifying {MMD} {GANs}",
    r"Bi{\'n}kowski, Miko{\l}aj and Sutherland, Danica J. and Arbel, Michael and Gretton, Arthur",
    "ICLR",
    2018,
)
LPIPS = _entry(
    "zhang2018lpips",
    "The Unreasonable Effectiveness of Deep Features as a Perceptual Metric",
    "Zhang, Richard and Isola, Phillip and Efros, Alexei A. and Shechtman, Eli and Wang, Oliver",
    "CVPR",
    2018,
)
PICK_SCORE = _entry(
    "kirstain2023pickscore",
    "{Pick-a-Pic}: An Open Dataset of User Preferences for Text-to-Image Generation",
    "Kirstain, Yuval and Polyak, Adam and Singer, Uriel and others",
    "NeurIPS",
    2023,
)
SSIM = """@article{wang2004ssim,
  title = {Image Quality Assessment: From Error Visibility to Structural Similarity},
  author = {Wang, Zhou and Bovik, Alan C. and Sheikh, Hamid R. and Simoncelli, Eero P.},
  journal = {IEEE Transactions on Image Processing}, volume = {13}, pages = {600--612},
  year = {2004},
}"""
VIESCORE = _entry(
    "ku2024viescore",
    "{VIEScore}: Towards Explainable Metrics for Conditional Image Synthesis Evaluation",
    "Ku, Max and Jiang, Dongfu and Wei, Cong and Yue, Xiang and Chen, Wenhu",
    "ACL",
    2024,
)
VQA_SCORE = _entry(
    "lin2024vqascore",
    "Evaluating Text-to-Visual Generation with Image-to-Text Generation",
    "Lin, Zhiqiu and Pathak, Deepak and Li, Baiqi and others",
    "ECCV",
    2024,
)
