"""The enums of CLBlast, with the names and the numbers that they have in C."""

from enum import IntEnum as _IntEnum


class CLBlastStatusCode(_IntEnum):
    """How a call ended."""

    CLBlastSuccess = 0
    CLBlastOpenCLCompilerNotAvailable = -3
    CLBlastTempBufferAllocFailure = -4
    CLBlastOpenCLOutOfResources = -5
    CLBlastOpenCLOutOfHostMemory = -6
    CLBlastOpenCLBuildProgramFailure = -11
    CLBlastInvalidValue = -30
    CLBlastInvalidCommandQueue = -36
    CLBlastInvalidMemObject = -38
    CLBlastInvalidBinary = -42
    CLBlastInvalidBuildOptions = -43
    CLBlastInvalidProgram = -44
    CLBlastInvalidProgramExecutable = -45
    CLBlastInvalidKernelName = -46
    CLBlastInvalidKernelDefinition = -47
    CLBlastInvalidKernel = -48
    CLBlastInvalidArgIndex = -49
    CLBlastInvalidArgValue = -50
    CLBlastInvalidArgSize = -51
    CLBlastInvalidKernelArgs = -52
    CLBlastInvalidLocalNumDimensions = -53
    CLBlastInvalidLocalThreadsTotal = -54
    CLBlastInvalidLocalThreadsDim = -55
    CLBlastInvalidGlobalOffset = -56
    CLBlastInvalidEventWaitList = -57
    CLBlastInvalidEvent = -58
    CLBlastInvalidOperation = -59
    CLBlastInvalidBufferSize = -61
    CLBlastInvalidGlobalWorkSize = -63
    CLBlastNotImplemented = -1024
    CLBlastInvalidMatrixA = -1022
    CLBlastInvalidMatrixB = -1021
    CLBlastInvalidMatrixC = -1020
    CLBlastInvalidVectorX = -1019
    CLBlastInvalidVectorY = -1018
    CLBlastInvalidDimension = -1017
    CLBlastInvalidLeadDimA = -1016
    CLBlastInvalidLeadDimB = -1015
    CLBlastInvalidLeadDimC = -1014
    CLBlastInvalidIncrementX = -1013
    CLBlastInvalidIncrementY = -1012
    CLBlastInsufficientMemoryA = -1011
    CLBlastInsufficientMemoryB = -1010
    CLBlastInsufficientMemoryC = -1009
    CLBlastInsufficientMemoryX = -1008
    CLBlastInsufficientMemoryY = -1007
    CLBlastInsufficientMemoryTemp = -2050
    CLBlastInvalidVectorZ = -2038
    CLBlastInvalidIncrementZ = -2037
    CLBlastInsufficientMemoryZ = -2036
    CLBlastInvalidBatchCount = -2049
    CLBlastInvalidOverrideKernel = -2048
    CLBlastMissingOverrideParameter = -2047
    CLBlastInvalidLocalMemUsage = -2046
    CLBlastNoHalfPrecision = -2045
    CLBlastNoDoublePrecision = -2044
    CLBlastInvalidVectorScalar = -2043
    CLBlastInsufficientMemoryScalar = -2042
    CLBlastDatabaseError = -2041
    CLBlastUnknownError = -2040
    CLBlastUnexpectedError = -2039


(
    CLBlastSuccess,
    CLBlastOpenCLCompilerNotAvailable,
    CLBlastTempBufferAllocFailure,
    CLBlastOpenCLOutOfResources,
    CLBlastOpenCLOutOfHostMemory,
    CLBlastOpenCLBuildProgramFailure,
    CLBlastInvalidValue,
    CLBlastInvalidCommandQueue,
    CLBlastInvalidMemObject,
    CLBlastInvalidBinary,
    CLBlastInvalidBuildOptions,
    CLBlastInvalidProgram,
    CLBlastInvalidProgramExecutable,
    CLBlastInvalidKernelName,
    CLBlastInvalidKernelDefinition,
    CLBlastInvalidKernel,
    CLBlastInvalidArgIndex,
    CLBlastInvalidArgValue,
    CLBlastInvalidArgSize,
    CLBlastInvalidKernelArgs,
    CLBlastInvalidLocalNumDimensions,
    CLBlastInvalidLocalThreadsTotal,
    CLBlastInvalidLocalThreadsDim,
    CLBlastInvalidGlobalOffset,
    CLBlastInvalidEventWaitList,
    CLBlastInvalidEvent,
    CLBlastInvalidOperation,
    CLBlastInvalidBufferSize,
    CLBlastInvalidGlobalWorkSize,
    CLBlastNotImplemented,
    CLBlastInvalidMatrixA,
    CLBlastInvalidMatrixB,
    CLBlastInvalidMatrixC,
    CLBlastInvalidVectorX,
    CLBlastInvalidVectorY,
    CLBlastInvalidDimension,
    CLBlastInvalidLeadDimA,
    CLBlastInvalidLeadDimB,
    CLBlastInvalidLeadDimC,
    CLBlastInvalidIncrementX,
    CLBlastInvalidIncrementY,
    CLBlastInsufficientMemoryA,
    CLBlastInsufficientMemoryB,
    CLBlastInsufficientMemoryC,
    CLBlastInsufficientMemoryX,
    CLBlastInsufficientMemoryY,
    CLBlastInsufficientMemoryTemp,
    CLBlastInvalidVectorZ,
    CLBlastInvalidIncrementZ,
    CLBlastInsufficientMemoryZ,
    CLBlastInvalidBatchCount,
    CLBlastInvalidOverrideKernel,
    CLBlastMissingOverrideParameter,
    CLBlastInvalidLocalMemUsage,
    CLBlastNoHalfPrecision,
    CLBlastNoDoublePrecision,
    CLBlastInvalidVectorScalar,
    CLBlastInsufficientMemoryScalar,
    CLBlastDatabaseError,
    CLBlastUnknownError,
    CLBlastUnexpectedError,
) = CLBlastStatusCode


class CLBlastLayout(_IntEnum):
    """Which lines of a matrix are contiguous."""

    CLBlastLayoutRowMajor = 101
    CLBlastLayoutColMajor = 102


(CLBlastLayoutRowMajor, CLBlastLayoutColMajor) = CLBlastLayout


class CLBlastTranspose(_IntEnum):
    """What op(A) is."""

    CLBlastTransposeNo = 111
    CLBlastTransposeYes = 112
    CLBlastTransposeConjugate = 113


(CLBlastTransposeNo, CLBlastTransposeYes, CLBlastTransposeConjugate) = CLBlastTranspose


class CLBlastTriangle(_IntEnum):
    """Which triangle counts."""

    CLBlastTriangleUpper = 121
    CLBlastTriangleLower = 122


(CLBlastTriangleUpper, CLBlastTriangleLower) = CLBlastTriangle


class CLBlastDiagonal(_IntEnum):
    """Whether a diagonal is all ones."""

    CLBlastDiagonalNonUnit = 131
    CLBlastDiagonalUnit = 132


(CLBlastDiagonalNonUnit, CLBlastDiagonalUnit) = CLBlastDiagonal


class CLBlastSide(_IntEnum):
    """Where the structured matrix stands."""

    CLBlastSideLeft = 141
    CLBlastSideRight = 142


(CLBlastSideLeft, CLBlastSideRight) = CLBlastSide


class CLBlastKernelMode(_IntEnum):
    """A convolution takes a window's taps in reverse."""

    CLBlastKernelModeCrossCorrelation = 151
    CLBlastKernelModeConvolution = 152


(
    CLBlastKernelModeCrossCorrelation,
    CLBlastKernelModeConvolution,
) = CLBlastKernelMode


class CLBlastPrecision(_IntEnum):
    """A type."""

    CLBlastPrecisionHalf = 16
    CLBlastPrecisionSingle = 32
    CLBlastPrecisionDouble = 64
    CLBlastPrecisionComplexSingle = 3232
    CLBlastPrecisionComplexDouble = 6464


(
    CLBlastPrecisionHalf,
    CLBlastPrecisionSingle,
    CLBlastPrecisionDouble,
    CLBlastPrecisionComplexSingle,
    CLBlastPrecisionComplexDouble,
) = CLBlastPrecision
