format: 1
extends: gcn
limits: {bus: 2}
