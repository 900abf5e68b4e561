"""Logistic regression on one or two columns, without importing scikit-learn."""

import numpy as np


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return np.exp(-np.logaddexp(0.0, -logits))


def log_likelihood(logits: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> float:
    return float(weights @ (targets * logits - np.logaddexp(0.0, logits)))


def information(design: np.ndarray, logits: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Fisher's information, (columns, columns), for a `design` of (rows, columns)."""
    return (design.T * (weights * sigmoid(logits) * sigmoid(-logits))) @ design


def fit_logistic(
    design: np.ndarray, targets: np.ndarray, weights: np.ndarray, offset: np.ndarray | float = 0.0
) -> np.ndarray:
    """Maximum likelihood by Newton's method. `targets` lie in [0, 1] and must not be separable."""
    coefficients = np.zeros(design.shape[1])
    for _ in range(100):
        logits = design @ coefficients + offset
        gradient = design.T @ (weights * (targets - sigmoid(logits)))
        step = np.linalg.lstsq(information(design, logits, weights), gradient)[0]
        before = log_likelihood(logits, targets, weights)
        while log_likelihood(logits + design @ step, targets, weights) < before - 1e-9:
            step /= 2
        coefficients += step
        if np.abs(step).max() < 1e-8:
            break
    return coefficients
