#include "textflag.h"

// Each kernel keeps a tile of c in registers while it walks down the rows of b,
// and then moves to the right. Steps and columns are counted in bytes.

#define COLUMN   R13
#define WIDTH    R8
#define ROWSTEP  R9
#define ROWSTEP3 R10
#define COLSTEP  R11
#define BIAS     R12
#define A0       AX // rows 0 to 3 of a
#define A4       DX // rows 4 to 7
#define B        BX
#define C        DI
#define DEPTH    CX

#define SCALE_STEPS \
	SHLQ $2, WIDTH; \
	SHLQ $2, ROWSTEP; \
	SHLQ $2, COLSTEP; \
	LEAQ (ROWSTEP)(ROWSTEP*2), ROWSTEP3

// The work on one row of a tile that is one register wide, and two.
#define START1(i, x)       VBROADCASTSS (4*i)(BIAS), x
#define START2(i, x, y)    VBROADCASTSS (4*i)(BIAS), x; VMOVAPS x, y
#define ADD1(at, x)        VFMADD231PS.BCST at, Z16, x
#define ADD2(at, x, y)     VBROADCASTSS at, Z18; VFMADD231PS Z16, Z18, x; VFMADD231PS Z17, Z18, y
#define ADD2Y(at, x, y)    VBROADCASTSS at, Y10; VFMADD231PS Y8, Y10, x; VFMADD231PS Y9, Y10, y
#define STORE1(x)          VMOVUPS x, (C); ADDQ WIDTH, C
#define STORE2(size, x, y) VMOVUPS x, (C); VMOVUPS y, size(C); ADDQ WIDTH, C

// func kernelAVX512(c, a, b, bias *float32, depth, width, rowStep, colStep int)
//
// Tiles of 8 by 32, and a last one of 8 by 16 if the width requires it.
TEXT ·kernelAVX512(SB), NOSPLIT, $0-64
	MOVQ bias+24(FP), BIAS
	MOVQ width+40(FP), WIDTH
	MOVQ rowStep+48(FP), ROWSTEP
	MOVQ colStep+56(FP), COLSTEP
	SCALE_STEPS
	XORQ COLUMN, COLUMN

tile:
	MOVQ c+0(FP), C
	MOVQ a+8(FP), A0
	MOVQ b+16(FP), B
	MOVQ depth+32(FP), DEPTH
	LEAQ (A0)(ROWSTEP*4), A4
	LEAQ (A0)(ROWSTEP*8), SI
	ADDQ COLUMN, B
	ADDQ COLUMN, C
	ADDQ $128, COLUMN
	CMPQ COLUMN, WIDTH
	JGT  narrow

	START2(0, Z0, Z8)
	START2(1, Z1, Z9)
	START2(2, Z2, Z10)
	START2(3, Z3, Z11)
	START2(4, Z4, Z12)
	START2(5, Z5, Z13)
	START2(6, Z6, Z14)
	START2(7, Z7, Z15)

wideStep:
	// The weights do not fit in the cache, so fetch the next call's meanwhile.
	PREFETCHT1 (SI)
	ADDQ       $32, SI
	VMOVUPS    (B), Z16
	VMOVUPS    64(B), Z17
	ADD2((A0), Z0, Z8)
	ADD2((A0)(ROWSTEP*1), Z1, Z9)
	ADD2((A0)(ROWSTEP*2), Z2, Z10)
	ADD2((A0)(ROWSTEP3*1), Z3, Z11)
	ADD2((A4), Z4, Z12)
	ADD2((A4)(ROWSTEP*1), Z5, Z13)
	ADD2((A4)(ROWSTEP*2), Z6, Z14)
	ADD2((A4)(ROWSTEP3*1), Z7, Z15)
	ADDQ       COLSTEP, A0
	ADDQ       COLSTEP, A4
	ADDQ       WIDTH, B
	DECQ       DEPTH
	JNZ        wideStep

	STORE2(64, Z0, Z8)
	STORE2(64, Z1, Z9)
	STORE2(64, Z2, Z10)
	STORE2(64, Z3, Z11)
	STORE2(64, Z4, Z12)
	STORE2(64, Z5, Z13)
	STORE2(64, Z6, Z14)
	STORE2(64, Z7, Z15)
	CMPQ COLUMN, WIDTH
	JLT  tile
	VZEROUPPER
	RET

narrow:
	START1(0, Z0)
	START1(1, Z1)
	START1(2, Z2)
	START1(3, Z3)
	START1(4, Z4)
	START1(5, Z5)
	START1(6, Z6)
	START1(7, Z7)

narrowStep:
	PREFETCHT1 (SI)
	ADDQ       $32, SI
	VMOVUPS    (B), Z16
	ADD1((A0), Z0)
	ADD1((A0)(ROWSTEP*1), Z1)
	ADD1((A0)(ROWSTEP*2), Z2)
	ADD1((A0)(ROWSTEP3*1), Z3)
	ADD1((A4), Z4)
	ADD1((A4)(ROWSTEP*1), Z5)
	ADD1((A4)(ROWSTEP*2), Z6)
	ADD1((A4)(ROWSTEP3*1), Z7)
	ADDQ       COLSTEP, A0
	ADDQ       COLSTEP, A4
	ADDQ       WIDTH, B
	DECQ       DEPTH
	JNZ        narrowStep

	STORE1(Z0)
	STORE1(Z1)
	STORE1(Z2)
	STORE1(Z3)
	STORE1(Z4)
	STORE1(Z5)
	STORE1(Z6)
	STORE1(Z7)
	VZEROUPPER
	RET

// HALF_TILE computes 4 by 16 elements from the rows of a at the register from,
// which are the ith and those after it. It leaves C at the row below them.
#define HALF_TILE(from, i, step) \
	ADDQ    COLUMN, B; \
	START2((i+0), Y0, Y4); \
	START2((i+1), Y1, Y5); \
	START2((i+2), Y2, Y6); \
	START2((i+3), Y3, Y7); \
step: \
	PREFETCHT1 (SI); \
	ADDQ    $16, SI; \
	VMOVUPS (B), Y8; \
	VMOVUPS 32(B), Y9; \
	ADD2Y((from), Y0, Y4); \
	ADD2Y((from)(ROWSTEP*1), Y1, Y5); \
	ADD2Y((from)(ROWSTEP*2), Y2, Y6); \
	ADD2Y((from)(ROWSTEP3*1), Y3, Y7); \
	ADDQ    COLSTEP, from; \
	ADDQ    WIDTH, B; \
	DECQ    DEPTH; \
	JNZ     step; \
	STORE2(32, Y0, Y4); \
	STORE2(32, Y1, Y5); \
	STORE2(32, Y2, Y6); \
	STORE2(32, Y3, Y7)

// func kernelAVX2(c, a, b, bias *float32, depth, width, rowStep, colStep int)
//
// Tiles of 8 by 16, in two halves for want of registers.
TEXT ·kernelAVX2(SB), NOSPLIT, $0-64
	MOVQ bias+24(FP), BIAS
	MOVQ width+40(FP), WIDTH
	MOVQ rowStep+48(FP), ROWSTEP
	MOVQ colStep+56(FP), COLSTEP
	SCALE_STEPS
	XORQ COLUMN, COLUMN

tile:
	MOVQ c+0(FP), C
	MOVQ a+8(FP), A0
	LEAQ (A0)(ROWSTEP*4), A4
	LEAQ (A0)(ROWSTEP*8), SI
	ADDQ COLUMN, C

	MOVQ b+16(FP), B
	MOVQ depth+32(FP), DEPTH
	HALF_TILE(A0, 0, upperStep)

	MOVQ b+16(FP), B
	MOVQ depth+32(FP), DEPTH
	HALF_TILE(A4, 4, lowerStep)

	ADDQ $64, COLUMN
	CMPQ COLUMN, WIDTH
	JLT  tile
	VZEROUPPER
	RET
