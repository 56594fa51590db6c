#include "textflag.h"

// The kernel keeps a tile of c in registers while it walks down the rows of b,
// and then moves to the right. Steps and columns are counted in bytes.

#define CBASE   R0
#define ABASE   R1
#define BBASE   R2
#define BIASES  R3
#define WIDTH   R5
#define ROWSTEP R6
#define COLSTEP R7
#define HALVES  R8
#define COLUMN  R9
#define DEPTH   R10
#define BIAS    R11
#define BROW    R12
#define CROW    R13
#define A0      R14
#define A1      R15
#define A2      R19
#define A3      R20

// The work on one row of a tile.
#define START(w, x, y, z) \
	VLD1R.P 4(BIAS), [w.S4]; \
	VMOV    w.B16, x.B16; \
	VMOV    w.B16, y.B16; \
	VMOV    w.B16, z.B16

#define ACCUMULATE(from, w, x, y, z) \
	VLD1R (from), [V20.S4]; \
	ADD   COLSTEP, from; \
	VFMLA V16.S4, V20.S4, w.S4; \
	VFMLA V17.S4, V20.S4, x.S4; \
	VFMLA V18.S4, V20.S4, y.S4; \
	VFMLA V19.S4, V20.S4, z.S4

#define STORE(w, x, y, z) \
	VST1 [w.S4, x.S4, y.S4, z.S4], (CROW); \
	ADD  WIDTH, CROW

// func kernelNEON(c, a, b, bias *float32, depth, width, rowStep, colStep int)
//
// Tiles of 4 by 16: across the upper four rows, and then across the lower.
TEXT ·kernelNEON(SB), NOSPLIT, $0-64
	MOVD c+0(FP), CBASE
	MOVD a+8(FP), ABASE
	MOVD b+16(FP), BBASE
	MOVD bias+24(FP), BIASES
	MOVD width+40(FP), WIDTH
	MOVD rowStep+48(FP), ROWSTEP
	MOVD colStep+56(FP), COLSTEP
	LSL  $2, WIDTH
	LSL  $2, ROWSTEP
	LSL  $2, COLSTEP
	MOVD $2, HALVES

half:
	MOVD $0, COLUMN

tile:
	MOVD depth+32(FP), DEPTH
	MOVD BIASES, BIAS
	MOVD ABASE, A0
	ADD  ROWSTEP, A0, A1
	ADD  ROWSTEP, A1, A2
	ADD  ROWSTEP, A2, A3
	ADD  COLUMN, BBASE, BROW
	ADD  COLUMN, CBASE, CROW
	START(V0, V1, V2, V3)
	START(V4, V5, V6, V7)
	START(V8, V9, V10, V11)
	START(V12, V13, V14, V15)

step:
	VLD1 (BROW), [V16.S4, V17.S4, V18.S4, V19.S4]
	ADD  WIDTH, BROW
	ACCUMULATE(A0, V0, V1, V2, V3)
	ACCUMULATE(A1, V4, V5, V6, V7)
	ACCUMULATE(A2, V8, V9, V10, V11)
	ACCUMULATE(A3, V12, V13, V14, V15)
	SUB  $1, DEPTH
	CBNZ DEPTH, step

	STORE(V0, V1, V2, V3)
	STORE(V4, V5, V6, V7)
	STORE(V8, V9, V10, V11)
	STORE(V12, V13, V14, V15)
	ADD $64, COLUMN
	CMP WIDTH, COLUMN
	BLT tile

	ADD  WIDTH<<2, CBASE
	ADD  ROWSTEP<<2, ABASE
	ADD  $16, BIASES
	SUB  $1, HALVES
	CBNZ HALVES, half
	RET
