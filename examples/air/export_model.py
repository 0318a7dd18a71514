"""Fits a small network to air.csv in PyTorch, and exports it as air.onnx."""

import numpy as np
import torch


class Air(torch.nn.Module):  # type: ignore[misc]
    """It takes and gives the table's units."""

    def __init__(self, table: torch.Tensor) -> None:
        super().__init__()
        self.mean, self.spread = table.mean(0), table.std(0)
        self.hidden, self.last = torch.nn.Linear(3, 16), torch.nn.Linear(16, 2)

    def forward(self, weather: torch.Tensor) -> torch.Tensor:
        hidden = torch.tanh(self.hidden((weather - self.mean[:3]) / self.spread[:3]))
        return self.last(hidden) * self.spread[3:] + self.mean[3:]


def main() -> None:
    torch.manual_seed(0)
    table = torch.from_numpy(np.loadtxt("air.csv", np.float32, delimiter=",", skiprows=1))
    weather, properties = table[:, :3], table[:, 3:]
    model = Air(table)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
    for _ in range(3000):
        optimizer.zero_grad()
        ((model(weather) - properties) / model.spread[3:]).square().mean().backward()
        optimizer.step()

    torch.onnx.export(
        model,
        (weather,),
        "air.onnx",
        input_names=["weather"],
        output_names=["properties"],
        dynamic_axes={"weather": {0: "rows"}, "properties": {0: "rows"}},
        dynamo=False,
    )


if __name__ == "__main__":
    main()
