package parquetcol

import (
	"fmt"
	"math"
	"math/big"
	"strconv"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/schema"
	"github.com/google/uuid"
	"github.com/shopspring/decimal"
)

// scannerFor returns nil for a type that holds no ids, such as a date.
func scannerFor(column *schema.Column) (scan chunkScanner, binary bool) {
	var (
		unsigned bool
		scale    int32
		bytes    = asItIs
	)
	switch logical := column.LogicalType().(type) {
	case schema.NoLogicalType:
		binary = true
	case schema.StringLogicalType, schema.EnumLogicalType, schema.NullLogicalType:
	case schema.IntLogicalType:
		unsigned = !logical.IsSigned()
	case schema.UUIDLogicalType:
		bytes = appendUUID
	case schema.DecimalLogicalType:
		scale = logical.Scale()
		bytes = func(buffer, value []byte) ([]byte, error) { return appendDecimal(buffer, twosComplement(value), scale) }
	default:
		return nil, false
	}
	integer := func(buffer []byte, signed int64, bits uint64) ([]byte, error) {
		switch {
		case unsigned:
			return strconv.AppendUint(buffer, bits, 10), nil
		case scale != 0:
			return appendDecimal(buffer, big.NewInt(signed), scale)
		}
		return strconv.AppendInt(buffer, signed, 10), nil
	}
	switch column.PhysicalType() {
	case parquet.Types.Int32:
		return scanAs(func(b []byte, v int32) ([]byte, error) { return integer(b, int64(v), uint64(uint32(v))) }), false
	case parquet.Types.Int64:
		return scanAs(func(b []byte, v int64) ([]byte, error) { return integer(b, v, uint64(v)) }), false
	case parquet.Types.Float:
		return scanAs(func(b []byte, v float32) ([]byte, error) { return appendFloat(b, float64(v), 1<<24) }), false
	case parquet.Types.Double:
		return scanAs(func(b []byte, v float64) ([]byte, error) { return appendFloat(b, v, 1<<53) }), false
	case parquet.Types.ByteArray:
		return scanAs(func(b []byte, v parquet.ByteArray) ([]byte, error) { return bytes(b, v) }), binary
	case parquet.Types.FixedLenByteArray:
		return scanAs(func(b []byte, v parquet.FixedLenByteArray) ([]byte, error) { return bytes(b, v) }), binary
	}
	return nil, false
}

func typeName(column *schema.Column) string {
	if logical := column.LogicalType(); !logical.IsNone() {
		return logical.String()
	}
	return column.PhysicalType().String()
}

// asItIs does not copy the value, which may be a partial of many megabytes.
func asItIs(buffer, value []byte) ([]byte, error) {
	if value == nil {
		return buffer, nil // empty, and not NULL
	}
	return value, nil
}

func appendUUID(buffer, value []byte) ([]byte, error) {
	id, err := uuid.FromBytes(value)
	return append(buffer, id.String()...), err
}

func twosComplement(bigEndian []byte) *big.Int {
	n := new(big.Int).SetBytes(bigEndian)
	if len(bigEndian) > 0 && bigEndian[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(bigEndian))))
	}
	return n
}

func appendDecimal(buffer []byte, unscaled *big.Int, scale int32) ([]byte, error) {
	value := decimal.NewFromBigInt(unscaled, -scale)
	if !value.IsInteger() {
		return nil, notWhole(value)
	}
	return value.BigInt().Append(buffer, 10), nil
}

// appendFloat takes the whole numbers below exact, from which on two ids can round to one float.
func appendFloat(buffer []byte, value, exact float64) ([]byte, error) {
	switch {
	case math.IsNaN(value):
		return nil, nil
	case value != math.Trunc(value):
		return nil, notWhole(value)
	case math.Abs(value) >= exact:
		return nil, fmt.Errorf("id %.0f is stored as a floating-point number, which may have lost digits; "+
			"export the ids again as text or integers", value)
	}
	return strconv.AppendInt(buffer, int64(value), 10), nil
}

func notWhole(value any) error {
	return fmt.Errorf("%v is not a whole number; is this the column of ids?", value)
}
