/**
 * Exact sets of ids and their stored form, the partial, as docs/formats/partial.md defines it.
 *
 * <p>This is the part of the Spark and Hive functions that knows neither engine. Whatever is wrong
 * with an id, a partial or a bitmap is an {@link java.lang.IllegalArgumentException} that names it.
 */
package io.hicam.internal.distinct;
