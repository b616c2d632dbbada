FROM python:3.11-slim
COPY requirements.txt /src/
RUN pip install --no-cache-dir -r /src/requirements.txt
COPY . /src
RUN pip install --no-cache-dir --no-deps /src \
    && useradd --system orunbase \
    && install -d -o orunbase -m 0700 /data

USER orunbase
ENV ORUNBASE_DATA_DIR=/data
VOLUME /data
EXPOSE 8000
HEALTHCHECK CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/v1/ready')"]
ENTRYPOINT ["orunbase"]
CMD ["serve", "--host", "0.0.0.0"]
