# Try: ctestrun --model gpt,llama --variant fp8
test-dir: build
parallel: 4
deadline: 2m

models:
  gpt: {include: ["Gpt[^j]"]}
  gptj: {include: [Gptj]}
  llama: {include: [Llama]}
  mamba: {include: [Mamba]}

variants:
  fp8: {match: FP8} # left out unless --variant fp8
