package embedding

// kernels lists what this processor can run. Every arm64 has NEON.
func kernels() []namedKernel { return []namedKernel{{"NEON", kernelNEON}} }

//go:noescape
func kernelNEON(c, a, b, bias *float32, depth, width, rowStep, colStep int)
