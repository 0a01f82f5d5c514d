	.file 1 "kernel.cu"
	.file 2 "/tmp" "kb_sync.h"
_Z1kPf:
	.loc 1 4 2
	call	__sanitizer_cov_trace_pc@PLT
	addq	$4, %rbx
	call	__tsan_read4@PLT
	mulss	(%rbx), %xmm0
	call	expf@PLT
	st.local.f32 [%rd1], %f1;
	.loc 2 9 1
	jmp	.L2
	.comm	_ZZ1kPfE3sum,4,16
.LBB1:
.LBE1:
	.section	.debug_info
	.long	.LLRL2	# DW_AT_ranges
	.byte	0x1	# DW_AT_call_file (kernel.cu)
	.byte	0xa	# DW_AT_call_line
	.uleb128 .LBB1-.LBB0	# Range begin address (*.LLRL2)
