# An image of the hotledger program, which runs as a user. docs/deployment.md shows how to use it.
ARG BASE=debian:13-slim

FROM ${BASE} AS build
WORKDIR /src
COPY tools/install-packages tools/
RUN tools/install-packages
COPY . .
RUN cmake --preset release \
 && cmake --build --preset release --parallel "$(nproc)" --target hotledger_program \
 && DESTDIR=/image cmake --install build --component program --strip
# Lists the packages of the libraries that the program and its modules load.
RUN mkdir debian && touch debian/control \
 && find /image -type f -exec dpkg-shlibdeps -O {} + >/libraries \
 && sed -i 's/^shlibs:Depends=//' /libraries

FROM ${BASE}
COPY --from=build /libraries /usr/local/share/hotledger/libraries
RUN apt-get update -qq \
 && DEBIAN_FRONTEND=noninteractive apt-get satisfy -y -qq --no-install-recommends \
      "$(cat /usr/local/share/hotledger/libraries)" ca-certificates tzdata \
 && apt-get clean && rm -rf /var/lib/apt/lists/* \
 && groupadd --gid 7411 hotledger \
 && useradd --uid 7411 --gid 7411 --home-dir /var/lib/hotledger --shell /usr/sbin/nologin hotledger \
 && install -d -o hotledger -g hotledger -m 700 /var/lib/hotledger
COPY --from=build /image /
# Kubernetes can tell that the user is not root only from a number.
USER 7411:7411
WORKDIR /var/lib/hotledger
VOLUME /var/lib/hotledger
EXPOSE 7411 7412 7413
ENTRYPOINT ["hotledger"]
CMD ["--help"]
