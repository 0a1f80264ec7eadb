/**
 * Hadoop file systems that tell HiCam how many bytes a job moves in each directory. Jobs never name
 * these classes: {@code fs.<scheme>.impl} does.
 *
 * <p>Each common scheme has a subclass of its usual file system, because Spark, Hive and the S3A
 * committers test concrete types. All of them hand their calls to one {@code Meter}. Their overrides are
 * alike and cannot be shared: each calls its own superclass, and an interface's default would lose to that.
 * Each also catches the overloads by which its connector passes the others by.
 */
package io.hicam.hadoop;
