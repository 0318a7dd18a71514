firth-schedule: 1
#  
---
source: kernels.c
function: scale
---
source: kernels.c
function: decay
