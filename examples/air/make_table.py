"""Prints a table of made-up weather, with the density and the dew point of its air."""

import math
import random

ROWS = 500
DRY_AIR, VAPOUR = 287.05, 461.5  # gas constants, in J/kg/K


def density_and_dew_point(
    celsius: float, hectopascals: float, percent: float
) -> tuple[float, float]:
    # The Magnus formula gives the vapour's pressure, and its inverse the dew point.
    exponent = math.log(percent / 100) + 17.62 * celsius / (243.12 + celsius)
    vapour = 6.112 * math.exp(exponent)
    density = 100 * ((hectopascals - vapour) / DRY_AIR + vapour / VAPOUR) / (celsius + 273.15)
    return density, 243.12 * exponent / (17.62 - exponent)


def main() -> None:
    draw = random.Random(0).uniform
    print("temperature,pressure,humidity,density,dew_point")
    for _ in range(ROWS):
        weather = round(draw(-10, 40), 1), round(draw(700, 1040)), round(draw(20, 100))
        density, dew_point = density_and_dew_point(*weather)
        print(*weather, f"{density:.4f}", f"{dew_point:.2f}", sep=",")


if __name__ == "__main__":
    main()
