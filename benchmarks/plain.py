"""The baselines: the paper's recipe as a competent person would write it, with all cores.

It imports nothing from lowtone. `speed.py` runs each command in a process of its own.
"""

import sys
import time
from pathlib import Path

import numpy as np
import torch
from torch import nn

BATCH, FRAMES, BANDS = 20, 120, 40


class Network(nn.Module):
    def __init__(self, outputs):
        super().__init__()
        self.front = nn.Sequential(
            nn.Conv1d(BANDS, 128, 3, padding=1),
            nn.BatchNorm1d(128),
            nn.ReLU(),
            nn.MaxPool1d(3),
            nn.Dropout(0.05),
        )
        self.lstm = nn.LSTM(128, 128, 2, batch_first=True)
        self.head = nn.Linear(128, outputs)

    def forward(self, segments):
        return self.head(self.lstm(self.front(segments).transpose(1, 2))[0][:, -1]).sigmoid()


def mel(path):
    import librosa
    import soundfile

    samples, rate = soundfile.read(path, dtype="float32")
    recipe = {"n_fft": 1024, "hop_length": 512, "n_mels": BANDS, "pad_mode": "reflect"}
    return librosa.feature.melspectrogram(y=samples, sr=rate, window=np.hanning(1024), **recipe)


def descend(adam, loss):
    adam.zero_grad()
    loss.backward()
    adam.step()


def pretrain(steps):
    """Seconds for a step of IDL with DS and TM, on features that are in memory."""
    network, speech = Network(128), torch.randn(270, 20, BANDS, FRAMES)
    others = ~torch.eye(BATCH, dtype=torch.bool)

    def loss():
        batch = speech[torch.randperm(len(speech))[:BATCH], torch.randint(20, (BATCH,))]
        offsets = torch.arange(FRAMES) - torch.randint(FRAMES, (BATCH, 1, 1))
        masked = torch.where((offsets >= 0) & (offsets < 20), batch.mean((1, 2), True), batch)
        f, f_hat = network(batch), network(masked)
        recognised = (f_hat @ f.T / 10).log_softmax(1).diagonal()
        mistaken = (f @ f.T / 10).softmax(1)[others]
        return -(recognised.sum() + (1 - mistaken).log().sum()) / BATCH

    adam, times = torch.optim.Adam(network.parameters()), []
    for _ in range(int(steps)):
        times.append(time.perf_counter())
        descend(adam, loss())
    return np.median(np.diff(times))


def finetune(members, epochs, training_segments, validation_segments):
    """Seconds for the members, one after another, each validated after every epoch."""
    speech, unseen = (
        torch.randn(int(n), BANDS, FRAMES) for n in (training_segments, validation_segments)
    )
    labels = (torch.arange(len(speech)) % 2).float()
    networks = [Network(1) for _ in range(int(members))]
    adams = [torch.optim.Adam(network.parameters()) for network in networks]
    began = time.perf_counter()
    for network, adam in zip(networks, adams, strict=True):
        for _ in range(int(epochs)):
            network.train()
            for batch in torch.randperm(len(speech)).split(BATCH):
                scores = network(speech[batch])[:, 0]
                descend(adam, nn.functional.binary_cross_entropy(scores, labels[batch]))
            with torch.no_grad():
                network.eval()(unseen)
    return time.perf_counter() - began


def features(folder, suffix):
    """Seconds for all files, after librosa's imports and compilation."""
    paths = sorted(Path(folder).rglob(f"*.{suffix}"))
    mel(paths[0])
    began = time.perf_counter()
    for path in paths:
        mel(path)
    return time.perf_counter() - began


def save(path):
    torch.save([(Network(1).state_dict(), torch.ones(2, BANDS, 1)) for _ in range(5)], path)


def predict(weights, path):
    power = torch.from_numpy(mel(path))
    power = nn.functional.pad((power - power.mean()) / power.std(), (0, -power.shape[1] % FRAMES))
    segments, shares = power.unfold(1, FRAMES, FRAMES).transpose(0, 1), []
    network = Network(1).eval()
    for state, (mean, deviation) in torch.load(weights):
        network.load_state_dict(state)
        with torch.no_grad():
            shares.append((network((segments - mean) / deviation) > 0.5).float().mean().item())
    return np.mean(shares)


if __name__ == "__main__":
    print(globals()[sys.argv[1]](*sys.argv[2:]))
