/**
 * HiCam's exact distinct functions for Spark. Users name {@link io.hicam.spark.HicamExtensions} in
 * {@code spark.sql.extensions}. The other classes are public only for Catalyst's reflection and generated
 * code, and any release may change them.
 */
package io.hicam.spark;
