CFLAGS = -O2
LDLIBS = -lm

cluster: cluster.o gravity.o

cluster.o gravity.o: gravity.h

clean:
	rm -f cluster *.o
