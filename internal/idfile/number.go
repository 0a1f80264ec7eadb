package idfile

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"

	"github.com/shopspring/decimal"

	"github.com/hicam/hicam/bitmapagg"
)

var (
	// exactFloat is a float with all its digits: 12.0 from pandas or printf, 1.2345678E7 from Java.
	exactFloat = regexp.MustCompile(`^-?(0|[1-9]\d*)\.\d+(E\d\d?)?$`)
	// roundedFloat is how spreadsheets and printf shorten a long number. Unlike 12e45, it is no hex id.
	roundedFloat = regexp.MustCompile(`^-?\d([.,]\d+)?[eE]\+\d+$`)
	thousands    = regexp.MustCompile(`^-?[1-9]\d{0,2}\.000$`)
)

// wholeNumber returns the digits of an integer that is written as a float, and any other id as it is.
func (r *Reader) wholeNumber(id []byte) ([]byte, error) {
	if id[0] > '9' || len(id) > 64 || bytes.Count(id, []byte(".")) != 1 && bytes.IndexByte(id, '+') < 0 {
		return id, nil
	}
	if roundedFloat.Match(id) {
		return nil, r.mayBeText(lostDigits(id))
	}
	if !exactFloat.Match(id) {
		return id, nil
	}
	number := decimal.RequireFromString(string(id))
	switch {
	case !number.IsInteger():
		r.fractions++
	case thousands.Match(id):
		return nil, r.mayBeText(fmt.Errorf("id %q may have a decimal point or a separator of thousands; export the ids again as plain digits", id))
	case math.Abs(number.InexactFloat64()) >= 1<<53: // from there on, two ids can round to one float
		return nil, r.mayBeText(lostDigits(id))
	default:
		r.wholes++
		id = strconv.AppendInt(nil, number.IntPart(), 10)
	}
	if r.wholes > 0 && r.fractions > 0 && r.Type == bitmapagg.Hash64 {
		return nil, r.mayBeText(errors.New("the file has both values like 12.0 and values like 12.5; name the column of ids"))
	}
	return id, nil
}

func lostDigits(id []byte) error {
	return fmt.Errorf("id %q is written as a floating-point number, which may have lost digits; "+
		"export the ids again as text or integers", id)
}

func (r *Reader) mayBeText(err error) error {
	if r.Type != bitmapagg.Hash64 {
		return err
	}
	return fmt.Errorf("%w, or if they are codes and not numbers, add --verbatim", err)
}
