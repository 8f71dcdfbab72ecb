description: Time, memory, size and FLOPs at the papers' sizes, on Electricity and Traffic
models: [decovae, k2vae, tsdiff, dlinear]
datasets:
  - {name: electricity, fallback: generated_electricity}
  - {name: traffic, fallback: generated_traffic}
horizons: [24, 720]
budget: paper
seeds: [0]
costs_only: true
