package reporting

import "github.com/klauspost/compress/zstd"

// NewCompressor returns an encoder for batches' bodies, which takes little of its host's memory.
func NewCompressor() (*zstd.Encoder, error) {
	return zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1),
		zstd.WithWindowSize(256<<10), zstd.WithLowerEncoderMem(true))
}
